// RUN: einloom-opt %s --loom-lower-copies | FileCheck %s
// RUN: einloom-opt %s --loom-lower-copies=reference | FileCheck %s --check-prefix=REFERENCE

// CHECK-LABEL: @copy
// CHECK: loom.kernel {{.+}} into %arg1
// CHECK:   %[[X:.+]] = memref.load %arg0
// CHECK:   loom.yield %[[X]]
// REFERENCE: linalg.copy ins(%arg0 {{.+}} outs(%arg1
func.func @copy(%from: memref<8xf32, strided<[2]>>, %to: memref<8xf32>) {
  memref.copy %from, %to : memref<8xf32, strided<[2]>> to memref<8xf32>
  return
}

// CHECK-LABEL: @fill
// CHECK: loom.kernel {{.+}} into %arg1
// CHECK:   loom.yield %arg0
// REFERENCE: linalg.fill
func.func @fill(%value: f32, %to: memref<8xf32>) {
  linalg.fill ins(%value : f32) outs(%to : memref<8xf32>)
  return
}
