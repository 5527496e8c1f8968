// RUN: einloom-opt %s --loom-call-runtime | FileCheck %s

// CHECK-LABEL: @allocation_can_fail
// CHECK-SAME: (%arg0: !llvm.ptr
// CHECK-NOT: memref.alloc
// CHECK: %[[MEMORY:.+]] = llvm.call %{{.+}} -> !llvm.ptr
// CHECK: %[[OK:.+]] = llvm.icmp "ne" %[[MEMORY]]
// CHECK: loom.require %[[OK]]
// CHECK-NOT: memref.dealloc
// CHECK: llvm.call
func.func @allocation_can_fail() attributes {loom.entry = "a"} {
  %memory = memref.alloc() : memref<1048576xf32>
  memref.dealloc %memory : memref<1048576xf32>
  return
}

// CHECK-LABEL: @a_check_reports_and_then_fails
// CHECK-NOT: loom.check
// CHECK: scf.if
// CHECK:   llvm.call
// CHECK: loom.require
func.func @a_check_reports_and_then_fails() attributes {loom.entry = "b"} {
  %n = loom.size 0, 0
  %c4 = arith.constant 4 : index
  %ok = arith.cmpi eq, %n, %c4 : index
  loom.check %ok, value "the size is {}"(%n)
  return
}
