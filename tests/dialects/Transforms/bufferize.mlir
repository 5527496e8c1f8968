// RUN: einloom-opt %s --loom-bufferize | FileCheck %s

// CHECK-LABEL: @a_kernel_writes_new_memory
// CHECK: %[[X:.+]] = loom.argument 0 : memref<4xf32
// CHECK: %[[Y:.+]] = memref.alloc()
// CHECK: loom.kernel {{.+}} into %[[Y]]
// CHECK:   memref.load %[[X]]
// CHECK: loom.publish 0, %[[Y]]
func.func @a_kernel_writes_new_memory() {
  %n = arith.constant 4 : index
  %x = loom.argument 0 : tensor<4xf32>
  %y = loom.kernel [%n] -> tensor<4xf32> {
  ^bb0(%i: index):
    %element = tensor.extract %x[%i] : tensor<4xf32>
    loom.yield %element : f32
  }
  loom.publish 0, %y : tensor<4xf32>
  return
}

// CHECK-LABEL: @an_argument_is_never_written
// CHECK: %[[X:.+]] = loom.argument 0
// CHECK: memref.copy %[[X]], %[[COPY:.+]] :
// CHECK: memref.store %arg0, %[[COPY]]
func.func @an_argument_is_never_written(%value: f32, %i: index) {
  %x = loom.argument 0 : tensor<4xf32>
  %y = tensor.insert %value into %x[%i] : tensor<4xf32>
  loom.publish 0, %y : tensor<4xf32>
  return
}

// CHECK-LABEL: @strides_become_a_layout
// CHECK: loom.argument 0 {{.*}}: memref<2x4xf32, strided<[1, 2]
func.func @strides_become_a_layout() {
  %x = loom.argument 0 {strides = array<i64: 1, 2>} : tensor<2x4xf32>
  loom.publish 0, %x : tensor<2x4xf32>
  return
}
