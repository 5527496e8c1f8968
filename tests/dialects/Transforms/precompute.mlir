// RUN: einloom-opt %s --loom-decompose --loom-form-kernels --loom-simplify --loom-precompute --loom-simplify | FileCheck %s

// CHECK: module attributes {{.*}}loom.prepared_bytes

// CHECK-LABEL: @of_constants
// CHECK-NEXT: %[[Y:.+]] = loom.constant prepared 0 : tensor<2xf32>
// CHECK-NEXT: return %[[Y]]
func.func @of_constants(%out: tensor<2xf32>) -> tensor<2xf32> {
  %weights = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %y = linalg.exp ins(%weights : tensor<2xf32>) outs(%out : tensor<2xf32>) -> tensor<2xf32>
  return %y : tensor<2xf32>
}

// CHECK-LABEL: @of_arguments
// CHECK: math.log
// CHECK: return
func.func @of_arguments(%x: tensor<2xf32>) -> tensor<2xf32> {
  %y = linalg.log ins(%x : tensor<2xf32>) outs(%x : tensor<2xf32>) -> tensor<2xf32>
  return %y : tensor<2xf32>
}

// CHECK-LABEL: func.func @loom.prepare
// CHECK: %[[MEMORY:.+]] = loom.constant prepared 0 : memref<2xf32>
// CHECK: loom.kernel {{.+}} into %[[MEMORY]]
// CHECK:   math.exp
