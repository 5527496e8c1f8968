// RUN: einloom-opt %s --loom-separate-values=patterns=1 | FileCheck %s

#csr = #sparse_tensor.encoding<{map = (i, j) -> (i : dense, j : compressed)}>

// CHECK: func.func @main(%[[A:.+]]: tensor<4x4xf32, #sparse>, %[[V:.+]]: tensor<?xf32>)
// CHECK:   %[[WHOLE:.+]] = loom.with_values %[[A]], %[[V]]
// CHECK:   %[[FIRST:.+]] = loom.values %[[WHOLE]]
// CHECK:   %[[SECOND:.+]] = loom.values %[[WHOLE]]
// CHECK:   return %[[FIRST]], %[[WHOLE]], %[[SECOND]]
func.func @main(%a: tensor<4x4xf32, #csr>) -> (tensor<4x4xf32, #csr>, tensor<4x4xf32, #csr>) {
  return %a, %a : tensor<4x4xf32, #csr>, tensor<4x4xf32, #csr>
}
