// RUN: einloom-opt %s --loom-outline-tasks | FileCheck %s --implicit-check-not=loom.parallel --implicit-check-not=loom.require --implicit-check-not=llvm.func

// CHECK-DAG: llvm.mlir.global private constant @[[FIRST:.+]]("copy ?x4 at a.py:1\00")
// CHECK-DAG: llvm.mlir.global private constant @[[SECOND:.+]]("plain loops (at b.py:2:3)\00")

// The two loops differ only in what they capture, and so share a task.
// CHECK: llvm.func internal @[[TASK:einloom_my_f_copy_Nx4_at_a_py_1]](%arg0: !llvm.ptr, %arg1: !llvm.ptr, %arg2: i64, %arg3: i64, %arg4: !llvm.ptr) -> i32
// CHECK: %[[FIELD:.+]] = llvm.getelementptr %arg1[0, 1]
// CHECK: %[[CAPTURED:.+]] = llvm.load %[[FIELD]]
// CHECK: llvm.store %[[CAPTURED]], %arg4

// CHECK: llvm.func @einloom_my_f(
// CHECK: llvm.alloca %{{.+}} x !llvm.struct<(ptr, f32)>
// CHECK: llvm.mlir.addressof @[[FIRST]]
// CHECK: llvm.store %arg2, %{{.+}} : f32
// CHECK: %[[ADDRESS:.+]] = llvm.mlir.addressof @[[TASK]]
// CHECK: llvm.call %{{.+}}(%arg0, %[[ADDRESS]],
// CHECK: llvm.cond_br {{.+}}, ^[[FAILURE:bb[0-9]+]]{{$}}
// CHECK: llvm.mlir.addressof @[[SECOND]]
// CHECK: llvm.store %arg3, %{{.+}} : f32
// CHECK: llvm.mlir.addressof @[[TASK]]
// CHECK: ^[[FAILURE]]:
// CHECK-NEXT: %[[ONE:.+]] = llvm.mlir.constant(1 : i32)
// CHECK-NEXT: llvm.return %[[ONE]]
llvm.func @entry(%context: !llvm.ptr, %n: i64, %x: f32, %y: f32) -> i32 attributes {loom.entry = "my f"} {
  loom.parallel %n cost %n scratch %n {
  ^bb0(%begin: i64, %end: i64, %scratch: !llvm.ptr):
    llvm.store %x, %scratch : f32, !llvm.ptr
    loom.yield
  } loc("copy ?x4 at a.py:1")
  loom.parallel %n cost %n scratch %n {
  ^bb0(%begin: i64, %end: i64, %scratch: !llvm.ptr):
    llvm.store %y, %scratch : f32, !llvm.ptr
    loom.yield
  } loc("b.py":2:3)
  %success = llvm.mlir.zero : i32
  llvm.return %success : i32
}
