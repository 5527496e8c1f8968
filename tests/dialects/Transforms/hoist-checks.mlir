// RUN: einloom-opt %s --loom-hoist-checks | FileCheck %s

// CHECK-LABEL: @sizes_are_checked_first_and_then_merged
// CHECK: loom.check
// CHECK: linalg.exp
// CHECK: return %[[SIZE:.+]], %[[SIZE]] :
func.func @sizes_are_checked_first_and_then_merged(%x: tensor<4xf32>) -> (index, index) {
  %y = linalg.exp ins(%x : tensor<4xf32>) outs(%x : tensor<4xf32>) -> tensor<4xf32>
  %m = loom.size 0, 0
  %n = loom.size 1, 0
  %same = arith.cmpi eq, %m, %n : index
  loom.check %same, value "sizes differ"
  return %m, %n : index, index
}

// CHECK-LABEL: @a_check_of_computed_data_stays
// CHECK: linalg.copy
// CHECK: loom.check
func.func @a_check_of_computed_data_stays(%x: tensor<i1>) {
  %y = linalg.copy ins(%x : tensor<i1>) outs(%x : tensor<i1>) -> tensor<i1>
  %ok = tensor.extract %y[] : tensor<i1>
  loom.check %ok, value "false"
  return
}
