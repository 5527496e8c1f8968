// RUN: einloom-opt %s --loom-fuse-rows=target=x86-64-v3 | FileCheck %s

!matrix = memref<1024x1024xf32>

// CHECK-LABEL: @a_row_and_its_maximum
// CHECK: loom.parallel
// CHECK:   %[[TOPS:.+]] = loom.view
// CHECK:   loom.kernel {{.+}} into %[[TOPS]]
// CHECK:   %[[ROWS:.+]] = memref.subview %arg1
// CHECK:   loom.kernel {{.+}} into %[[ROWS]]
// CHECK:     memref.load %[[TOPS]]
func.func @a_row_and_its_maximum(%x: !matrix, %out: !matrix, %least: f32) {
  %n = arith.constant 1024 : index
  %tops = memref.alloc() : memref<1024xf32>
  loom.kernel [%n] over [%n] into %tops : memref<1024xf32> {
  ^bb0(%i: index, %j: index):
    %element = memref.load %x[%i, %j] : !matrix
    %top = loom.reduce maximumf %least, %element : f32
    loom.yield %top : f32
  }
  loom.kernel [%n, %n] into %out : !matrix {
  ^bb0(%i: index, %j: index):
    %element = memref.load %x[%i, %j] : !matrix
    %top = memref.load %tops[%i] : memref<1024xf32>
    %difference = arith.subf %element, %top : f32
    loom.yield %difference : f32
  }
  return
}

// CHECK-LABEL: @a_transpose_needs_every_row
// CHECK-NOT: loom.parallel
func.func @a_transpose_needs_every_row(%x: !matrix, %out: !matrix) {
  %n = arith.constant 1024 : index
  %copy = memref.alloc() : !matrix
  loom.kernel [%n, %n] into %copy : !matrix {
  ^bb0(%i: index, %j: index):
    %element = memref.load %x[%i, %j] : !matrix
    loom.yield %element : f32
  }
  loom.kernel [%n, %n] into %out : !matrix {
  ^bb0(%i: index, %j: index):
    %element = memref.load %copy[%j, %i] : !matrix
    loom.yield %element : f32
  }
  return
}
