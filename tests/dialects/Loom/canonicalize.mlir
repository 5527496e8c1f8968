// RUN: einloom-opt %s --canonicalize | FileCheck %s

// CHECK-LABEL: @only_true_checks_go
// CHECK-NOT: "passes"
// CHECK: loom.check %false, value "fails"
func.func @only_true_checks_go() {
  %true = arith.constant true
  %false = arith.constant false
  loom.check %true, value "passes"
  loom.check %false, value "fails"
  return
}

// CHECK-LABEL: @only_bounds_in_range_fold
// CHECK: %[[PAST:.+]] = loom.bound %c4, %c4
// CHECK: return %c3, %[[PAST]]
func.func @only_bounds_in_range_fold() -> (index, index) {
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %last = loom.bound %c3, %c4 "{} {}"
  %past = loom.bound %c4, %c4 "{} {}"
  return %last, %past : index, index
}
