// RUN: einloom-opt %s --loom-bind-entries | FileCheck %s --implicit-check-not='@"any text' --implicit-check-not=@loom.entry

// CHECK: func.func @loom.entry0()
// CHECK-SAME: loom.entry = "any text; at all"
// CHECK: %[[N:.+]] = loom.size 0, 0
// CHECK: %[[X:.+]] = loom.argument 0[%[[N]]] : tensor<?xf32>
// CHECK: loom.argument 1 : tensor<index>
// CHECK: %[[R:.+]] = call @[[BODY:loom.function[0-9]+]](%[[X]], %{{.+}})
// CHECK: %[[BOXED:.+]] = tensor.from_elements %[[R]] : tensor<f32>
// CHECK: loom.publish 0, %[[BOXED]]
// CHECK: func.func private @[[BODY]](%arg0: tensor<?xf32>, %arg1: index) -> f32
func.func @"any text; at all"(%x: tensor<?xf32>, %i: index) -> f32 {
  %r = tensor.extract %x[%i] : tensor<?xf32>
  return %r : f32
}

func.func private @gets_no_entry() { return }
