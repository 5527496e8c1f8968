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

// The new values are read, so the write comes first, but after the later check.
// CHECK-LABEL: loom.entry = "attend"
// CHECK: loom.check
// CHECK: %[[MEMORY:.+]] = loom.update 0
// CHECK: %[[NEW:.+]] = tensor.insert %{{.+}} into %[[MEMORY]]
// CHECK: linalg.exp ins(%[[NEW]]
func.func @attend(%cache: tensor<8xf32>, %value: f32, %at: index, %ok: i1) -> (tensor<8xf32>, tensor<8xf32>) {
  %new = tensor.insert %value into %cache[%at] : tensor<8xf32>
  %empty = tensor.empty() : tensor<8xf32>
  %read = linalg.exp ins(%new : tensor<8xf32>) outs(%empty : tensor<8xf32>) -> tensor<8xf32>
  loom.check %ok, value "not ok"
  return %new, %read : tensor<8xf32>, tensor<8xf32>
}

// One op needs both the old and the new values.
// CHECK-LABEL: loom.entry = "difference"
// CHECK-NOT: loom.update
func.func @difference(%cache: tensor<8xf32>, %value: f32, %at: index) -> (tensor<8xf32>, tensor<8xf32>) {
  %new = tensor.insert %value into %cache[%at] : tensor<8xf32>
  %change = arith.subf %new, %cache : tensor<8xf32>
  return %new, %change : tensor<8xf32>, tensor<8xf32>
}

// Every position is checked before the first is written.
// CHECK-LABEL: loom.entry = "scatter"
// CHECK: scf.for
// CHECK: loom.check %{{.+}}, index "no such row"
// CHECK: %[[MEMORY:.+]] = loom.update 0
// CHECK: scf.for {{.+}} iter_args(%{{.+}} = %[[MEMORY]])
// CHECK-NOT: loom.bound
// CHECK: loom.publish
func.func @scatter(%cache: tensor<8xf32>, %places: tensor<3xindex>, %value: f32) -> tensor<8xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c8 = arith.constant 8 : index
  %new = scf.for %i = %c0 to %c3 step %c1 iter_args(%array = %cache) -> tensor<8xf32> {
    %place = tensor.extract %places[%i] : tensor<3xindex>
    %at = loom.bound %place, %c8 "no such row"
    %next = tensor.insert %value into %array[%at] : tensor<8xf32>
    scf.yield %next : tensor<8xf32>
  }
  return %new : tensor<8xf32>
}
