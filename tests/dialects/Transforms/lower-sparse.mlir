// RUN: einloom-compile --emit=kernels < %s | FileCheck %s

#CSR = #sparse_tensor.encoding<{map = (i, j) -> (i : dense, j : compressed), posWidth = 32, crdWidth = 32}>
!A = tensor<64x64xf32, #CSR>

// CHECK-LABEL: loom.entry = "rows_are_gathered"
// CHECK-NOT: loom.derive
// CHECK: loom.kernel [%c64] over
// CHECK-NEXT: ^bb0(%{{.+}}: index, %[[P:.+]]: index):
// CHECK: %[[IN:.+]] = loom.within %[[P]], %{{.+}}, %{{.+}}
// CHECK: loom.reduce addf {{.*}} where %[[IN]]
func.func @rows_are_gathered(%a: !A, %x: tensor<64xf32>) -> tensor<64xf32> {
  %y = linalg.matvec ins(%a, %x : !A, tensor<64xf32>) outs(%x : tensor<64xf32>) -> tensor<64xf32>
  return %y : tensor<64xf32>
}

// CHECK-LABEL: loom.entry = "a_product_is_computed_only_where_it_is_read"
// CHECK-SAME: loom.pattern = 0
// CHECK-NOT: -> tensor<64x64xf32>
// CHECK: loom.kernel [%{{.+}}] over [%c8] -> tensor<?xf32>
// CHECK-NOT: loom.kernel
// CHECK: return
func.func @a_product_is_computed_only_where_it_is_read(%a: !A, %p: tensor<64x8xf32>, %q: tensor<8x64xf32>) -> !A {
  %zeros = arith.constant dense<0.0> : tensor<64x64xf32>
  %pq = linalg.matmul ins(%p, %q : tensor<64x8xf32>, tensor<8x64xf32>) outs(%zeros : tensor<64x64xf32>) -> tensor<64x64xf32>
  %empty = tensor.empty() : !A
  %r = linalg.mul ins(%a, %pq : !A, tensor<64x64xf32>) outs(%empty : !A) -> !A
  return %r : !A
}

// The integers end with two clauses, one for each operand.
// CHECK-LABEL: loom.entry = "a_sum_is_a_union"
// CHECK: loom.derive 0{{.*}}integers = array<i64: 2, 0, 1, 0, 1, 2, 1, 2>
func.func @a_sum_is_a_union(%a: !A, %b: !A) -> !A {
  %empty = tensor.empty() : !A
  %r = linalg.add ins(%a, %b : !A, !A) outs(%empty : !A) -> !A
  return %r : !A
}
