// RUN: einloom-opt %s | einloom-opt | FileCheck %s
// RUN: einloom-opt %s --mlir-print-op-generic | einloom-opt | FileCheck %s

// CHECK-LABEL: @kernel_on_tensors
// CHECK: loom.kernel [%arg1] over [%arg2] -> tensor<?xf32> {
// CHECK:   %[[SUM:.+]] = loom.reduce addf %arg3, %{{.+}} : f32
// CHECK:   loom.yield %[[SUM]] : f32
func.func @kernel_on_tensors(%a: tensor<?x?xf32>, %m: index, %n: index, %init: f32) {
  %sums = loom.kernel [%m] over [%n] -> tensor<?xf32> {
  ^bb0(%i: index, %j: index):
    %x = tensor.extract %a[%i, %j] : tensor<?x?xf32>
    %sum = loom.reduce addf %init, %x : f32
    loom.yield %sum : f32
  }
  return
}

// CHECK-LABEL: @kernel_on_memrefs
// CHECK: loom.kernel [%arg1] into %arg0 : memref<?xindex> {
func.func @kernel_on_memrefs(%out: memref<?xindex>, %n: index) {
  loom.kernel [%n] into %out : memref<?xindex> {
  ^bb0(%i: index):
    loom.yield %i : index
  }
  return
}

// CHECK-LABEL: @dot
// CHECK: loom.dot "llvm.aarch64.neon.sdot" %arg0, %arg1, %arg1 : vector<4xi32>, vector<4xi32>, vector<4xi32>
func.func @dot(%sum: vector<4xi32>, %x: vector<4xi32>) {
  %r = loom.dot "llvm.aarch64.neon.sdot" %sum, %x, %x : vector<4xi32>, vector<4xi32>, vector<4xi32>
  return
}

// CHECK-LABEL: @checks
// CHECK: loom.check %arg0, value "plain"
// CHECK: loom.check %arg0, index "{} of {}"(%arg1, %arg2)
// CHECK: loom.bound %arg1, %arg2 "{} is past {}"
// CHECK: loom.require %arg0
func.func @checks(%ok: i1, %i: index, %n: index) {
  loom.check %ok, value "plain"
  loom.check %ok, index "{} of {}"(%i, %n)
  %safe = loom.bound %i, %n "{} is past {}"
  loom.require %ok
  return
}

// CHECK-LABEL: @boundary
// CHECK: %[[N:.+]] = loom.size 0, 1
// CHECK: %[[X:.+]] = loom.argument 0[%[[N]]] {strides = array<i64: 1, 2>} : tensor<2x?xf32>
// CHECK: loom.constant 64 : tensor<4xi8>
// CHECK: loom.constant prepared 0 : memref<4xi8>
// CHECK: loom.result 1[%[[N]]] : memref<?xf32>
// CHECK: %[[Y:.+]] = loom.update 0, %[[X]] : tensor<2x?xf32> -> tensor<2x?xf32>
// CHECK: loom.in_place 0
// CHECK: loom.publish 0, %[[Y]] : tensor<2x?xf32>
func.func @boundary() {
  %n = loom.size 0, 1
  %x = loom.argument 0[%n] {strides = array<i64: 1, 2>} : tensor<2x?xf32>
  %stored = loom.constant 64 : tensor<4xi8>
  %prepared = loom.constant prepared 0 : memref<4xi8>
  %out = loom.result 1[%n] : memref<?xf32>
  %y = loom.update 0, %x : tensor<2x?xf32> -> tensor<2x?xf32>
  %same = loom.in_place 0
  loom.publish 0, %y : tensor<2x?xf32>
  return
}

// CHECK-LABEL: @execution
// CHECK: %[[THREADS:.+]] = loom.threads
// CHECK: loom.parallel %[[THREADS]] cost %arg0 scratch %arg1 {
// CHECK:   loom.context : !llvm.ptr
// CHECK:   loom.view %{{.+}}[%arg2] : !llvm.ptr -> memref<?xf32>
func.func @execution(%cost: i64, %bytes: i64, %n: index) {
  %threads = loom.threads
  loom.parallel %threads cost %cost scratch %bytes {
  ^bb0(%begin: i64, %end: i64, %scratch: !llvm.ptr):
    %context = loom.context : !llvm.ptr
    %row = loom.view %scratch[%n] : !llvm.ptr -> memref<?xf32>
    loom.yield
  }
  return
}
