// RUN: einloom-opt %s --split-input-file --verify-diagnostics --loom-normalize \
// RUN:   --loom-linearize=wrt=0 --loom-sweep | FileCheck %s

// CHECK-LABEL: @reuses_its_result
// CHECK-SAME: (%{{.+}}: f32, %[[Y:.+]]: f32, %[[DX:.+]]: f32 {loom.tangent_of = 0 : i64})
// CHECK-NEXT: arith.mulf %[[DX]], %[[Y]]
func.func @reuses_its_result(%x: f32) -> f32 {
  %y = math.exp %x : f32
  return %y : f32
}

// -----

// CHECK-LABEL: @computes_narrow_floats_in_f32
// CHECK: math.cos %{{.+}} : f32
// CHECK: arith.mulf %{{.+}} : f32
// CHECK: arith.truncf %{{.+}} : f32 to bf16
func.func @computes_narrow_floats_in_f32(%x: bf16) -> bf16 {
  %y = math.sin %x : bf16
  return %y : bf16
}

// -----

func.func @arithmetic_on_bits(%x: f32) -> f32 {
  %bits = arith.bitcast %x : f32 to i32
  %twice = arith.muli %bits, %bits : i32
  // expected-error @+1 {{the derivative of 'arith.bitcast' is not supported}}
  %y = arith.bitcast %twice : i32 to f32
  return %y : f32
}
