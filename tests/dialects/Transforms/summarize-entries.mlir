// RUN: einloom-opt %s --loom-summarize-entries | FileCheck %s

// CHECK-LABEL: @checks_first
// CHECK-SAME: {loom.cost = {{[0-9]+}} : i64, loom.entry = "a"}
func.func @checks_first(%ok: i1) attributes {loom.entry = "a"} {
  loom.check %ok, value "early"
  %out = loom.result 0 : memref<4xf32>
  return
}

// CHECK-LABEL: @checks_late
// CHECK-SAME: loom.fails_late
func.func @checks_late(%ok: i1) attributes {loom.entry = "b"} {
  %out = loom.result 0 : memref<4xf32>
  loom.check %ok, value "late"
  return
}

// CHECK-LABEL: @unknown_cost
// CHECK-SAME: loom.cost = -1
func.func @unknown_cost(%n: index, %step: index) attributes {loom.entry = "c"} {
  scf.for %i = %step to %n step %step {
    %threads = loom.threads
  }
  return
}
