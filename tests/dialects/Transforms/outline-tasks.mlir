// RUN: einloom-opt %s --loom-outline-tasks | FileCheck %s --implicit-check-not=loom.parallel --implicit-check-not=loom.require

// CHECK-LABEL: llvm.func internal @loom.task0(%arg0: !llvm.ptr, %arg1: !llvm.ptr, %arg2: i64, %arg3: i64, %arg4: !llvm.ptr) -> i32
// CHECK: %[[FIELD:.+]] = llvm.getelementptr %arg1[0, 0]
// CHECK: %[[CAPTURED:.+]] = llvm.load %[[FIELD]]
// CHECK: llvm.store %[[CAPTURED]], %arg4

// CHECK-LABEL: llvm.func @entry
// CHECK: llvm.store %arg2, %{{.+}} : f32
// CHECK: %[[TASK:.+]] = llvm.mlir.addressof @loom.task0
// CHECK: llvm.call %{{.+}}(%arg0, %[[TASK]],
// CHECK: llvm.cond_br {{.+}}, ^[[FAILURE:bb[0-9]+]]{{$}}
// CHECK: ^[[FAILURE]]:
// CHECK-NEXT: %[[ONE:.+]] = llvm.mlir.constant(1 : i32)
// CHECK-NEXT: llvm.return %[[ONE]]
llvm.func @entry(%context: !llvm.ptr, %n: i64, %value: f32) -> i32 {
  loom.parallel %n cost %n scratch %n {
  ^bb0(%begin: i64, %end: i64, %scratch: !llvm.ptr):
    llvm.store %value, %scratch : f32, !llvm.ptr
    loom.yield
  }
  %success = llvm.mlir.zero : i32
  llvm.return %success : i32
}
