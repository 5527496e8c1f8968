// RUN: einloom-opt %s --loom-insert-checks | FileCheck %s

// CHECK-LABEL: @dynamic_sizes_must_agree
// CHECK: loom.check {{.+}} value "linalg.dot: dimension 0 of operand 1 is {} but dimension 0 of operand 0 is {}
// CHECK-SAME: insert-checks.mlir:[[@LINE+3]]
// CHECK: linalg.dot
func.func @dynamic_sizes_must_agree(%a: tensor<?xf32>, %b: tensor<?xf32>, %c: tensor<f32>) {
  %r = linalg.dot ins(%a, %b : tensor<?xf32>, tensor<?xf32>) outs(%c : tensor<f32>) -> tensor<f32>
  return
}

// CHECK-LABEL: @static_sizes_need_no_check
// CHECK-NOT: loom.check
// CHECK: return
func.func @static_sizes_need_no_check(%a: tensor<4xf32>, %c: tensor<f32>) {
  %r = linalg.dot ins(%a, %a : tensor<4xf32>, tensor<4xf32>) outs(%c : tensor<f32>) -> tensor<f32>
  return
}

// CHECK-LABEL: @subscript
// CHECK: %[[SAFE:.+]] = loom.bound %arg1, %{{.+}} "tensor.extract: the index {} is out of range
// CHECK: tensor.extract %arg0[%[[SAFE]]]
func.func @subscript(%a: tensor<4xf32>, %i: index) {
  %x = tensor.extract %a[%i] : tensor<4xf32>
  return
}

// CHECK-LABEL: @slice
// CHECK: loom.check {{.+}} index "tensor.extract_slice: a slice with offset {}
// CHECK-NEXT: tensor.extract_slice
func.func @slice(%a: tensor<8xf32>, %offset: index) {
  %s = tensor.extract_slice %a[%offset] [4] [1] : tensor<8xf32> to tensor<4xf32>
  return
}

// CHECK-LABEL: @assertion_does_not_abort
// CHECK-NEXT: loom.check %arg0, value "cf.assert: too cold
// CHECK-NEXT: return
func.func @assertion_does_not_abort(%ok: i1) {
  cf.assert %ok, "too cold"
  return
}
