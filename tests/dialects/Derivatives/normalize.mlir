// RUN: einloom-opt %s --loom-normalize | FileCheck %s

// One function is left. Its sizes are checked, but not the subscript of a body.
// CHECK-NOT: @pick
// CHECK: func.func @main
// CHECK:   loom.check
// CHECK:   linalg.generic
// CHECK:     arith.addf
// CHECK:   linalg.generic
// CHECK-NOT: loom.bound
// CHECK:     tensor.extract
func.func private @pick(%x: tensor<?xf32>, %at: tensor<4xindex>) -> tensor<4xf32> {
  %r = tensor.generate {
  ^bb0(%i: index):
    %p = tensor.extract %at[%i] : tensor<4xindex>
    %v = tensor.extract %x[%p] : tensor<?xf32>
    tensor.yield %v : f32
  } : tensor<4xf32>
  return %r : tensor<4xf32>
}
func.func @main(%x: tensor<?xf32>, %y: tensor<?xf32>, %at: tensor<4xindex>) -> tensor<4xf32> {
  %s = arith.addf %x, %y : tensor<?xf32>
  %r = call @pick(%s, %at) : (tensor<?xf32>, tensor<4xindex>) -> tensor<4xf32>
  return %r : tensor<4xf32>
}
