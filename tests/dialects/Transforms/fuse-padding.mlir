// RUN: einloom-opt %s --loom-fuse-padding=target=x86-64-v3 | FileCheck %s

!rows = memref<400x1024xf32>
!padded = memref<402x1024xf32>
!middle = memref<400x1024xf32, strided<[1024, 1], offset: 1024>>

// CHECK-LABEL: @three_neighbours
// CHECK-NOT: memref.alloc
// CHECK: loom.parallel
// CHECK:   %[[LOCAL:.+]] = loom.view {{.+}} -> memref<42x1024xf32>
// CHECK:   loom.kernel {{.+}} over
// CHECK:     memref.load %[[LOCAL]]
func.func @three_neighbours(%zero: f32) {
  %m = arith.constant 400 : index
  %all = arith.constant 402 : index
  %n = arith.constant 1024 : index
  %k = arith.constant 3 : index
  %x = loom.argument 0 : !rows
  %out = loom.result 0 : !rows
  %p = memref.alloc() : !padded
  loom.kernel [%all, %n] into %p : !padded {
  ^bb0(%i: index, %j: index):
    loom.yield %zero : f32
  }
  %middle = memref.subview %p[1, 0] [400, 1024] [1, 1] : !padded to !middle
  memref.copy %x, %middle : !rows to !middle
  loom.kernel [%m, %n] over [%k] into %out : !rows {
  ^bb0(%i: index, %j: index, %d: index):
    %row = arith.addi %i, %d : index
    %term = memref.load %p[%row, %j] : !padded
    %sum = loom.reduce addf %zero, %term : f32
    loom.yield %sum : f32
  }
  return
}

// CHECK-LABEL: @the_result_replaces_the_source
// CHECK-NOT: loom.parallel
// CHECK: memref.copy
func.func @the_result_replaces_the_source(%fill: f32) {
  %c400 = arith.constant 400 : index
  %c402 = arith.constant 402 : index
  %c1024 = arith.constant 1024 : index
  %c3 = arith.constant 3 : index
  %both = loom.result 0 : !rows
  %copy = memref.alloc() : !padded
  loom.kernel [%c402, %c1024] into %copy : !padded {
  ^bb0(%r: index, %c: index):
    loom.yield %fill : f32
  }
  %inside = memref.subview %copy[1, 0] [400, 1024] [1, 1] : !padded to !middle
  memref.copy %both, %inside : !rows to !middle
  loom.kernel [%c400, %c1024] over [%c3] into %both : !rows {
  ^bb0(%r: index, %c: index, %w: index):
    %at = arith.addi %r, %w : index
    %element = memref.load %copy[%at, %c] : !padded
    %top = loom.reduce maximumf %fill, %element : f32
    loom.yield %top : f32
  }
  return
}
