// RUN: einloom-opt %s --loom-sweep='results=1 arguments' | FileCheck %s

// The loop lends only its shape, so it goes, with the arguments that it used.
// CHECK: module attributes {loom.inputs = array<i64: 1>}
// CHECK-NEXT: func.func @main(%[[X:.+]]: tensor<?xf32>) -> index
// CHECK-NOT: scf.for
// CHECK: tensor.dim %[[X]]
func.func @main(%n: index, %x: tensor<?xf32>, %v: f32) -> (tensor<?xf32>, index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%t = %x) -> tensor<?xf32> {
    %next = tensor.insert %v into %t[%i] : tensor<?xf32>
    scf.yield %next : tensor<?xf32>
  }
  %size = tensor.dim %r, %c0 : tensor<?xf32>
  return %r, %size : tensor<?xf32>, index
}
