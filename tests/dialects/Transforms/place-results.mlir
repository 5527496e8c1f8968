// RUN: einloom-opt %s --loom-place-results | FileCheck %s --implicit-check-not=loom.publish --implicit-check-not=memref.alloc

// CHECK-LABEL: @computed_in_place
// CHECK: %[[OUT:.+]] = loom.result 0[%arg1] : memref<?xf32>
// CHECK-NEXT: linalg.fill {{.+}} outs(%[[OUT]]
// CHECK-NOT: memref.copy
// CHECK: return
func.func @computed_in_place(%value: f32, %n: index) {
  %r = memref.alloc(%n) : memref<?xf32>
  linalg.fill ins(%value : f32) outs(%r : memref<?xf32>)
  loom.publish 0, %r : memref<?xf32>
  return
}

// CHECK-LABEL: @an_argument_is_copied
// CHECK: %[[X:.+]] = loom.argument 0
// CHECK: %[[OUT:.+]] = loom.result 0
// CHECK: memref.copy %[[X]], %[[OUT]]
func.func @an_argument_is_copied() {
  %x = loom.argument 0 : memref<4xf32>
  loom.publish 0, %x : memref<4xf32>
  return
}

// CHECK-LABEL: @an_update_copies_only_if_it_must
// CHECK: %[[SAME:.+]] = loom.in_place 0
// CHECK: scf.if %[[SAME]]
// CHECK-NOT: memref.copy
// CHECK: else
// CHECK: memref.copy
func.func @an_update_copies_only_if_it_must() {
  %x = loom.argument 0 : memref<4xf32>
  %y = loom.update 0, %x : memref<4xf32> -> memref<4xf32>
  loom.publish 0, %y : memref<4xf32>
  return
}
