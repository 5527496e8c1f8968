// RUN: einloom-opt %s --loom-lower-loops | FileCheck %s --implicit-check-not=linalg.

// CHECK-LABEL: @rows_in_parallel_and_sums_in_order
// CHECK: loom.parallel
// CHECK:   scf.for %{{.+}} to %c4096
// CHECK:     arith.addf
// CHECK:     memref.store %{{.+}}, %arg2
func.func @rows_in_parallel_and_sums_in_order(%a: memref<1024x4096xf32>, %x: memref<4096xf32>, %y: memref<1024xf32>) {
  linalg.matvec ins(%a, %x : memref<1024x4096xf32>, memref<4096xf32>) outs(%y : memref<1024xf32>)
  return
}

// CHECK-LABEL: @one_sum_is_serial
// CHECK-NOT: loom.parallel
// CHECK: scf.for
func.func @one_sum_is_serial(%x: memref<?xf32>, %y: memref<f32>) {
  linalg.dot ins(%x, %x : memref<?xf32>, memref<?xf32>) outs(%y : memref<f32>)
  return
}
