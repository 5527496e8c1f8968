// RUN: einloom-opt %s --loom-extract-constants | FileCheck %s

// CHECK: loom.constants = [dense<[1, 2]> : tensor<2xi32>, dense<[3, 4]> : tensor<2xi32>]
// CHECK-SAME: loom.offsets = array<i64: 0, [[SECOND:[0-9]+]]>

// CHECK-LABEL: @equal_constants_share_a_place
// CHECK-NEXT: loom.constant 0 :
// CHECK-NEXT: loom.constant [[SECOND]] :
// CHECK-NEXT: loom.constant 0 :
func.func @equal_constants_share_a_place() {
  %a = arith.constant dense<[1, 2]> : tensor<2xi32>
  %b = arith.constant dense<[3, 4]> : tensor<2xi32>
  %c = arith.constant dense<[1, 2]> : tensor<2xi32>
  return
}

// CHECK-LABEL: @a_large_splat_is_filled_in
// CHECK-NOT: loom.constant
// CHECK: linalg.fill
func.func @a_large_splat_is_filled_in() {
  %ones = arith.constant dense<1.0> : tensor<1024x1024xf32>
  return
}
