// RUN: einloom-opt %s --loom-approximate-math=target=x86-64-v3 | FileCheck %s --check-prefixes=CHECK,FMA
// RUN: einloom-opt %s --loom-approximate-math=target=x86-64 | FileCheck %s --check-prefixes=CHECK,PLAIN --implicit-check-not=math.fma

// CHECK-LABEL: @straight_line
// CHECK-NOT: {{math.(exp|log|tanh|erf)|scf.if|vector.extract}}
// CHECK: return
func.func @straight_line(%x: vector<8xf32>) -> vector<8xf32> {
  %a = math.exp %x : vector<8xf32>
  %b = math.log %a : vector<8xf32>
  %c = math.tanh %b : vector<8xf32>
  %d = math.erf %c : vector<8xf32>
  return %d : vector<8xf32>
}

// CHECK-LABEL: @scalars_too
// CHECK-NOT: math.exp
// FMA: math.fma %{{.+}} : f64
// CHECK: return
func.func @scalars_too(%x: f64) -> f64 {
  %r = math.exp %x : f64
  return %r : f64
}

// CHECK-LABEL: @huge_angles_go_to_the_library
// FMA: %[[ANY:.+]] = vector.reduction <or>
// FMA: scf.if %[[ANY]]
// FMA-NEXT: math.sin %arg0
// PLAIN-NEXT: math.sin %arg0
func.func @huge_angles_go_to_the_library(%x: vector<4xf32>) -> vector<4xf32> {
  %r = math.sin %x : vector<4xf32>
  return %r : vector<4xf32>
}

// CHECK-LABEL: @a_square_is_a_product
// CHECK: %[[SQUARE:.+]] = arith.mulf %arg0, %arg0
// CHECK-NEXT: return %[[SQUARE]]
func.func @a_square_is_a_product(%x: vector<8xf32>) -> vector<8xf32> {
  %two = arith.constant dense<2.0> : vector<8xf32>
  %r = math.powf %x, %two : vector<8xf32>
  return %r : vector<8xf32>
}
