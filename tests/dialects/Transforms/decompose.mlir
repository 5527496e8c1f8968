// RUN: einloom-opt %s --loom-decompose | FileCheck %s

// CHECK-LABEL: @named_op
// CHECK: linalg.generic {{.+}} iterator_types = ["parallel", "parallel", "reduction"]
// CHECK:   arith.mulf
// CHECK:   arith.addf
func.func @named_op(%a: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %r = linalg.matmul ins(%a, %a : tensor<4x4xf32>, tensor<4x4xf32>)
                     outs(%a : tensor<4x4xf32>) -> tensor<4x4xf32>
  return %r : tensor<4x4xf32>
}

// CHECK-LABEL: @splat
// CHECK: linalg.generic
// CHECK:   linalg.yield %arg0 : f32
func.func @splat(%x: f32) -> tensor<4xf32> {
  %r = tensor.splat %x : tensor<4xf32>
  return %r : tensor<4xf32>
}

// CHECK-LABEL: @softmax
// CHECK-NOT: linalg.softmax
// CHECK: arith.max{{.*}}f
// CHECK: math.exp
// CHECK: arith.addf
// CHECK-NOT: linalg.softmax
func.func @softmax(%a: tensor<4x8xf32>) -> tensor<4x8xf32> {
  %r = linalg.softmax dimension(1) ins(%a : tensor<4x8xf32>) outs(%a : tensor<4x8xf32>) -> tensor<4x8xf32>
  return %r : tensor<4x8xf32>
}

// CHECK-LABEL: @gather_checks_its_coordinates
// CHECK: linalg.generic
// CHECK:   %[[ROW:.+]] = loom.bound
// CHECK:   tensor.extract %arg0[%[[ROW]], %{{.+}}]
func.func @gather_checks_its_coordinates(%a: tensor<4x8xf32>, %rows: tensor<2x1xindex>) -> tensor<2x8xf32> {
  %r = tensor.gather %a[%rows] gather_dims([0]) : (tensor<4x8xf32>, tensor<2x1xindex>) -> tensor<2x8xf32>
  return %r : tensor<2x8xf32>
}
