// RUN: einloom-opt %s --loom-legalize-integers=target=x86-64-v3 | FileCheck %s --check-prefixes=CHECK,NATIVE
// RUN: einloom-opt %s --loom-legalize-integers=target=aarch64 | FileCheck %s --check-prefixes=CHECK,EMULATED

// CHECK-LABEL: @division_cannot_trap
// CHECK: %[[DIVISOR:.+]] = arith.select %{{.+}}, %c1{{.*}}, %arg1
// CHECK: arith.divsi %arg0, %[[DIVISOR]]
func.func @division_cannot_trap(%x: i32, %y: i32) -> i32 {
  %r = arith.divsi %x, %y : i32
  return %r : i32
}

// CHECK-LABEL: @a_long_shift_gives_zero
// CHECK: %[[AMOUNT:.+]] = arith.minui %arg1, %c31
// CHECK: %[[SHIFTED:.+]] = arith.shli %arg0, %[[AMOUNT]]
// CHECK: arith.select %{{.+}}, %[[SHIFTED]], %c0
func.func @a_long_shift_gives_zero(%x: i32, %amount: i32) -> i32 {
  %r = arith.shli %x, %amount : i32
  return %r : i32
}

// CHECK-LABEL: @conversion_saturates
// CHECK: arith.constant -1.280000e+02
// CHECK: %[[WHOLE:.+]] = arith.fptosi %{{[0-9]+}} : f32 to i32
// CHECK: arith.select %{{.+}}, %c127{{.*}}, %[[WHOLE]]
func.func @conversion_saturates(%x: f32) -> i8 {
  %r = arith.fptosi %x : f32 to i8
  return %r : i8
}

// CHECK-LABEL: @dot
// NATIVE: llvm.call_intrinsic "llvm.x86.avx2.pmadd.wd"
// EMULATED-NOT: llvm.call_intrinsic
// EMULATED-COUNT-2: arith.muli
func.func @dot(%sum: vector<8xi32>, %x: vector<8xi32>, %y: vector<8xi32>) -> vector<8xi32> {
  %r = loom.dot "llvm.x86.avx2.pmadd.wd" %sum, %x, %y : vector<8xi32>, vector<8xi32>, vector<8xi32>
  return %r : vector<8xi32>
}
