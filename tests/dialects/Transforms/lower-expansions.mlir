// RUN: einloom-opt %s --loom-lower-expansions --canonicalize | FileCheck %s

// CHECK-LABEL: @two_dynamic_sizes
// CHECK-SAME: %[[M:[a-z0-9]+]]: index, %[[N:[a-z0-9]+]]: index
// CHECK: memref.reinterpret_cast {{.*}} sizes: [%[[M]], %[[N]]], strides: [%[[N]], 1]
func.func @two_dynamic_sizes(%a: memref<?xf32>, %m: index, %n: index) -> memref<?x?xf32> {
  %r = memref.expand_shape %a [[0, 1]] output_shape [%m, %n] : memref<?xf32> into memref<?x?xf32>
  return %r : memref<?x?xf32>
}
