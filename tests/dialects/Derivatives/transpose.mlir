// RUN: einloom-opt %s --split-input-file --loom-normalize --loom-linearize=wrt=0 \
// RUN:   --loom-transpose=given=0 --loom-sweep=arguments | FileCheck %s

// One contraction, of the other factor and the cotangent.
// CHECK-LABEL: @product
// CHECK-SAME: (%[[B:.+]]: tensor<3x4xf32>, %[[G:.+]]: tensor<2x4xf32>) -> tensor<2x3xf32>
// CHECK: iterator_types = ["parallel", "reduction", "parallel"]} ins(%[[B]], %[[G]] :
// CHECK-NEXT: ^bb0
// CHECK-NEXT: arith.mulf
// CHECK-NEXT: arith.addf
// CHECK-NOT: linalg.generic
func.func @product(%a: tensor<2x3xf32>, %b: tensor<3x4xf32>, %c: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %r = linalg.matmul ins(%a, %b : tensor<2x3xf32>, tensor<3x4xf32>)
                     outs(%c : tensor<2x4xf32>) -> tensor<2x4xf32>
  return %r : tensor<2x4xf32>
}

// -----

// A contraction for each tap, into a strided slice.
// CHECK-LABEL: @convolution
// CHECK: scf.for %[[TAP:.+]] = %c0 to %c3
// CHECK-NOT: scf.for
// CHECK:   %[[PART:.+]] = tensor.extract_slice %{{.+}}[0, %[[TAP]], 0] [1, 8, 4] [1, 2, 1]
// CHECK:   linalg.generic {{.+}}"reduction"{{.+}} outs(%[[PART]] :
// CHECK:   tensor.insert_slice
func.func @convolution(%x: tensor<1x17x4xf32>, %w: tensor<3x4x5xf32>, %y: tensor<1x8x5xf32>)
    -> tensor<1x8x5xf32> {
  %r = linalg.conv_1d_nwc_wcf {strides = dense<2> : tensor<1xi64>}
    ins(%x, %w : tensor<1x17x4xf32>, tensor<3x4x5xf32>)
    outs(%y : tensor<1x8x5xf32>) -> tensor<1x8x5xf32>
  return %r : tensor<1x8x5xf32>
}

// -----

// Only the running product is recorded, one number for each step.
// CHECK-LABEL: @product_of_all
// CHECK: scf.for {{.+}} -> (tensor<f32>, tensor<7xf32>)
// CHECK: scf.for
// CHECK-NOT: scf.for
func.func @product_of_all(%x: tensor<7xf32>, %start: tensor<f32>) -> tensor<f32> {
  %r = linalg.reduce { arith.mulf } ins(%x : tensor<7xf32>) outs(%start : tensor<f32>)
    dimensions = [0]
  return %r : tensor<f32>
}
