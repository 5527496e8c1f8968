// RUN: einloom-opt %s --loom-bind-entries --inline --loom-add-shape-entries | FileCheck %s

// CHECK-LABEL: func.func @loom.entry0.shapes() attributes {loom.shapes_of = "sizes"}
// CHECK-NOT: linalg.
// CHECK-DAG: %[[UNKNOWN:.+]] = arith.constant -9223372036854775808 : index
// CHECK-DAG: %[[ROWS:.+]] = loom.size 0, 0
// CHECK-DAG: loom.check
// CHECK-DAG: %[[SCALAR:.+]] = tensor.extract %{{.+}}[] : tensor<index>
// CHECK-DAG: loom.result 0[%[[ROWS]], %c4]
// CHECK-DAG: loom.result 1[%[[SCALAR]]]
// CHECK-DAG: loom.result 2[%[[UNKNOWN]]]
// CHECK-NOT: linalg.
// CHECK: return
func.func @sizes(%x: tensor<?x4xf32>, %n: index, %counts: tensor<2xindex>)
    -> (tensor<?x4xf32>, tensor<?xf32>, tensor<?xf32>) {
  %first = arith.constant 0 : index
  %isSome = arith.cmpi sgt, %n, %first : index
  loom.check %isSome, value "n is not positive"
  %y = linalg.exp ins(%x : tensor<?x4xf32>) outs(%x : tensor<?x4xf32>) -> tensor<?x4xf32>
  %byScalar = tensor.empty(%n) : tensor<?xf32>
  %count = tensor.extract %counts[%first] : tensor<2xindex>
  %byElement = tensor.empty(%count) : tensor<?xf32>
  return %y, %byScalar, %byElement : tensor<?x4xf32>, tensor<?xf32>, tensor<?xf32>
}

// CHECK-NOT: .shapes
func.func @static(%x: tensor<?xf32>, %y: f32) -> f32 {
  return %y : f32
}
