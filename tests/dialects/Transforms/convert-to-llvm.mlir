// RUN: einloom-opt %s --loom-convert-to-llvm | FileCheck %s

// CHECK-LABEL: llvm.func @bf16_is_storage() -> i16
// CHECK: llvm.mlir.constant(16256 : i16)
func.func @bf16_is_storage() -> bf16 {
  %one = arith.constant 1.0 : bf16
  return %one : bf16
}

// CHECK-LABEL: @any_nonzero_byte_is_true
// CHECK: %[[BYTE:.+]] = llvm.load {{.+}} -> i8
// CHECK: llvm.icmp "ne" %[[BYTE]]
func.func @any_nonzero_byte_is_true(%flag: memref<i1>) -> i1 {
  %r = memref.load %flag[] : memref<i1>
  return %r : i1
}

// CHECK-LABEL: @any_alignment
// CHECK: llvm.load %{{.+}} {alignment = 1 : i64}
func.func @any_alignment(%x: memref<f64>) -> f64 {
  %r = memref.load %x[] : memref<f64>
  return %r : f64
}

// CHECK-LABEL: @no_assumptions
// CHECK: llvm.fadd %arg0, %arg0 {fastmathFlags = #llvm.fastmath<contract>}
// CHECK: llvm.add %arg1, %arg1 : i32
func.func @no_assumptions(%x: f32, %i: i32) -> (f32, i32) {
  %y = arith.addf %x, %x fastmath<fast> : f32
  %j = arith.addi %i, %i overflow<nsw> : i32
  return %y, %j : f32, i32
}
