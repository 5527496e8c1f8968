// RUN: einloom-opt %s --loom-bind-entries --inline --loom-place-updates | FileCheck %s

// CHECK-LABEL: loom.entry = "append"
// CHECK-SAME: loom.updates = 0
// CHECK: %[[CACHE:.+]] = loom.argument 0
// The old values are read before any is replaced.
// CHECK: linalg.exp ins(%[[CACHE]]
// CHECK: %[[MEMORY:.+]] = loom.update 0, %[[CACHE]]
// CHECK: %[[NEW:.+]] = tensor.insert_slice %{{.+}} into %[[MEMORY]]
// CHECK: loom.publish 0, %[[NEW]]
func.func @append(%cache: tensor<8xf32>, %entry: tensor<2xf32>) -> (tensor<8xf32>, tensor<8xf32>) {
  %new = tensor.insert_slice %entry into %cache[4] [2] [1] : tensor<2xf32> into tensor<8xf32>
  %other = linalg.exp ins(%cache : tensor<8xf32>) outs(%cache : tensor<8xf32>) -> tensor<8xf32>
  return %new, %other : tensor<8xf32>, tensor<8xf32>
}

// CHECK-LABEL: loom.entry = "identity"
// CHECK-NOT: loom.update
func.func @identity(%x: tensor<8xf32>) -> tensor<8xf32> {
  return %x : tensor<8xf32>
}
