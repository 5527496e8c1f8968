// RUN: einloom-opt %s --loom-simplify | FileCheck %s

// CHECK-LABEL: @sizes_are_traced_to_their_source
// CHECK-NEXT: %[[N:.+]] = loom.size 0, 0
// CHECK-NEXT: return %[[N]]
func.func @sizes_are_traced_to_their_source() -> index {
  %c0 = arith.constant 0 : index
  %n = loom.size 0, 0
  %x = loom.argument 0[%n] : tensor<?xf32>
  %y = linalg.exp ins(%x : tensor<?xf32>) outs(%x : tensor<?xf32>) -> tensor<?xf32>
  %size = tensor.dim %y, %c0 : tensor<?xf32>
  return %size : index
}

// CHECK-LABEL: @two_roundings_stay_two
// CHECK-NEXT: arith.sitofp %arg0 : i32 to f32
// CHECK-NEXT: arith.truncf
func.func @two_roundings_stay_two(%x: i32) -> bf16 {
  %wide = arith.sitofp %x : i32 to f32
  %narrow = arith.truncf %wide : f32 to bf16
  return %narrow : bf16
}
