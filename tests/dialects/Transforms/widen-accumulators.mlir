// RUN: einloom-opt %s --loom-decompose --loom-widen-accumulators | FileCheck %s

// CHECK-LABEL: @bf16_is_rounded_once
// CHECK: iterator_types = ["reduction"]
// CHECK:   %[[PRODUCT:.+]] = arith.mulf %{{.+}} : f32
// CHECK:   arith.addf %{{.+}}, %[[PRODUCT]] : f32
// CHECK: linalg.generic
// CHECK:   arith.truncf %{{.+}} : f32 to bf16
func.func @bf16_is_rounded_once(%a: tensor<64xbf16>, %c: tensor<bf16>) -> tensor<bf16> {
  %r = linalg.dot ins(%a, %a : tensor<64xbf16>, tensor<64xbf16>) outs(%c : tensor<bf16>) -> tensor<bf16>
  return %r : tensor<bf16>
}

// CHECK-LABEL: @unsigned_maximum_extends_with_zeros
// CHECK-NOT: arith.extsi
// CHECK: arith.maxui %{{.+}} : i32
// CHECK: arith.trunci %{{.+}} : i32 to i8
func.func @unsigned_maximum_extends_with_zeros(%a: tensor<64xi8>, %c: tensor<i8>) -> tensor<i8> {
  %r = linalg.reduce { arith.maxui } ins(%a : tensor<64xi8>) outs(%c : tensor<i8>) dimensions = [0]
  return %r : tensor<i8>
}

// CHECK-LABEL: @f32_is_wide_enough
// CHECK-NOT: arith.extf
func.func @f32_is_wide_enough(%a: tensor<64xf32>, %c: tensor<f32>) -> tensor<f32> {
  %r = linalg.reduce { arith.addf } ins(%a : tensor<64xf32>) outs(%c : tensor<f32>) dimensions = [0]
  return %r : tensor<f32>
}
