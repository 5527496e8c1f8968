// RUN: einloom-opt %s --loom-decompose --loom-form-kernels --loom-simplify | FileCheck %s

// CHECK-LABEL: @matvec
// CHECK: loom.kernel [%c4] over [%c8] -> tensor<4xf32>
// CHECK-NEXT: ^bb0(%[[I:.+]]: index, %[[K:.+]]: index):
// CHECK-DAG: %[[A:.+]] = tensor.extract %arg0[%[[I]], %[[K]]]
// CHECK-DAG: %[[X:.+]] = tensor.extract %arg1[%[[K]]]
// CHECK-DAG: %[[Y:.+]] = tensor.extract %arg2[%[[I]]]
// CHECK: %[[PRODUCT:.+]] = arith.mulf %[[A]], %[[X]]
// CHECK: loom.reduce addf %[[Y]], %[[PRODUCT]]
func.func @matvec(%a: tensor<4x8xf32>, %x: tensor<8xf32>, %y: tensor<4xf32>) -> tensor<4xf32> {
  %r = linalg.matvec ins(%a, %x : tensor<4x8xf32>, tensor<8xf32>) outs(%y : tensor<4xf32>) -> tensor<4xf32>
  return %r : tensor<4xf32>
}

// CHECK-LABEL: @a_recurrence_cannot_be_reordered
// CHECK-NOT: loom.kernel
// CHECK: linalg.generic
func.func @a_recurrence_cannot_be_reordered(%a: tensor<8xf32>, %init: tensor<f32>) -> tensor<f32> {
  %r = linalg.reduce ins(%a : tensor<8xf32>) outs(%init : tensor<f32>) dimensions = [0]
      (%x: f32, %state: f32) {
    %next = math.powf %state, %x : f32
    linalg.yield %next : f32
  }
  return %r : tensor<f32>
}
