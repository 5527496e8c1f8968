// RUN: einloom-opt %s --loom-decompose --loom-form-kernels --loom-simplify --loom-fuse-kernels | FileCheck %s

!row = tensor<64xf32>
!matrix = tensor<64x64xf32>

// CHECK-LABEL: @chain
// CHECK: loom.kernel
// CHECK-NOT: loom.kernel
// CHECK: %[[EXP:.+]] = math.exp
// CHECK-NEXT: math.sqrt %[[EXP]]
func.func @chain(%x: !row) -> !row {
  %y = linalg.exp ins(%x : !row) outs(%x : !row) -> !row
  %z = linalg.sqrt ins(%y : !row) outs(%x : !row) -> !row
  return %z : !row
}

// CHECK-LABEL: @fill_and_epilogue_join_a_contraction
// CHECK: loom.kernel {{.+}} over
// CHECK-NOT: loom.kernel
// CHECK: %[[SUM:.+]] = loom.reduce addf %arg1,
// CHECK-NEXT: math.tanh %[[SUM]]
func.func @fill_and_epilogue_join_a_contraction(%a: !matrix, %start: f32) -> !matrix {
  %init = linalg.fill ins(%start : f32) outs(%a : !matrix) -> !matrix
  %product = linalg.matmul ins(%a, %a : !matrix, !matrix) outs(%init : !matrix) -> !matrix
  %r = linalg.tanh ins(%product : !matrix) outs(%a : !matrix) -> !matrix
  return %r : !matrix
}

// CHECK-LABEL: @slow_work_is_not_repeated
// CHECK: %[[Y:.+]] = loom.kernel
// CHECK:   math.exp
// CHECK: loom.kernel
// CHECK:   tensor.extract %[[Y]]
func.func @slow_work_is_not_repeated(%x: !row, %out: !matrix) -> !matrix {
  %y = linalg.exp ins(%x : !row) outs(%x : !row) -> !row
  %r = linalg.broadcast ins(%y : !row) outs(%out : !matrix) dimensions = [0]
  return %r : !matrix
}

// CHECK-LABEL: @one_step_is_repeated_for_each_reader
// CHECK: loom.kernel
// CHECK: arith.negf
// CHECK-NEXT: math.exp
// CHECK: loom.kernel
// CHECK: arith.negf
// CHECK-NEXT: math.tanh
// CHECK-NOT: loom.kernel
func.func @one_step_is_repeated_for_each_reader(%x: !row) -> (!row, !row) {
  %minus = linalg.negf ins(%x : !row) outs(%x : !row) -> !row
  %first = linalg.exp ins(%minus : !row) outs(%x : !row) -> !row
  %second = linalg.tanh ins(%minus : !row) outs(%x : !row) -> !row
  return %first, %second : !row, !row
}
