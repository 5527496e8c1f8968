// RUN: einloom-opt %s --loom-lower-math | FileCheck %s

// CHECK-LABEL: func.func @library
// CHECK-NEXT: call @erf(%arg0)
func.func @library(%x: f64) -> f64 {
  %r = math.erf %x : f64
  return %r : f64
}

// CHECK-LABEL: @expanded
// CHECK: %[[SIZE:.+]] = math.absf %arg0
// CHECK: arith.cmpf oeq, %[[SIZE]]
func.func @expanded(%x: f32) -> i1 {
  %r = math.isinf %x : f32
  return %r : i1
}

// CHECK-LABEL: @left_to_llvm
// CHECK-NEXT: math.sqrt
func.func @left_to_llvm(%x: f32) -> f32 {
  %r = math.sqrt %x : f32
  return %r : f32
}
