// RUN: einloom-opt %s --loom-pad-values='patterns=0 results=0 sources=0' | FileCheck %s

#csr = #sparse_tensor.encoding<{map = (i, j) -> (i : dense, j : compressed)}>

// CHECK: func.func @main(%[[A:.+]]: tensor<4x4xf32, #sparse>, %[[V:.+]]: tensor<?xf32>)
// CHECK:   %[[OWN:.+]] = loom.values %[[A]]
// CHECK:   %[[COUNT:.+]] = tensor.dim %[[OWN]]
// CHECK:   %[[STORED:.+]] = tensor.extract_slice %[[V]][0] [%[[COUNT]]] [1]
// CHECK:   %[[NEGATED:.+]] = arith.negf %[[STORED]]
// CHECK:   tensor.dim %[[V]]
// CHECK:   tensor.insert_slice %[[NEGATED]]
func.func @main(%a: tensor<4x4xf32, #csr>, %values: tensor<?xf32>) -> tensor<?xf32> {
  %r = arith.negf %values : tensor<?xf32>
  return %r : tensor<?xf32>
}
