// RUN: einloom-opt %s --loom-plan-memory | FileCheck %s

// The third temporary takes the room of the first, which is dead by then.
// CHECK-LABEL: func.func @chain
// CHECK: %[[BYTES:.*]] = arith.constant 2048 : index
// CHECK: %[[ARENA:.*]] = memref.alloc(%[[BYTES]]) : memref<?xi8>
// CHECK-NOT: memref.alloc
// CHECK: %[[A:.*]] = loom.view %[[BASE:[0-9]+]][]
// CHECK: %[[SECOND:.*]] = llvm.getelementptr %[[BASE]]
// CHECK: %[[B:.*]] = loom.view %[[SECOND]][]
// CHECK: memref.copy %[[A]], %[[B]]
// CHECK: %[[C:.*]] = loom.view %[[BASE]][]
// CHECK: memref.copy %[[B]], %[[C]]
// CHECK-NEXT: memref.dealloc %[[ARENA]]
// CHECK-NEXT: return
func.func @chain() {
  %a = memref.alloc() : memref<256xf32>
  %b = memref.alloc() : memref<256xf32>
  memref.copy %a, %b : memref<256xf32> to memref<256xf32>
  memref.dealloc %a : memref<256xf32>
  %c = memref.alloc() : memref<256xf32>
  memref.copy %b, %c : memref<256xf32> to memref<256xf32>
  memref.dealloc %b : memref<256xf32>
  memref.dealloc %c : memref<256xf32>
  return
}
