// RUN: einloom-opt %s --loom-desugar-sparse | FileCheck %s

#CSR = #sparse_tensor.encoding<{map = (i, j) -> (i : dense, j : compressed)}>
#same = affine_map<(i, j) -> (i, j)>

// CHECK-LABEL: @unary
// CHECK: ^bb0(%[[A:.+]]: f32, %{{.+}}: f32):
// CHECK-DAG: %[[STORED:.+]] = loom.stored %[[A]]
// CHECK-DAG: %[[EXP:.+]] = math.exp %[[A]]
// CHECK-DAG: %[[KEPT:.+]] = loom.keep %[[EXP]]
// CHECK: arith.select %[[STORED]], %[[KEPT]]
func.func @unary(%a: tensor<4x4xf32, #CSR>) -> tensor<4x4xf32, #CSR> {
  %r = linalg.generic {indexing_maps = [#same, #same], iterator_types = ["parallel", "parallel"]}
      ins(%a : tensor<4x4xf32, #CSR>) outs(%a : tensor<4x4xf32, #CSR>) {
  ^bb0(%x: f32, %old: f32):
    %y = sparse_tensor.unary %x : f32 to f32
      present = { ^bb0(%z: f32):
        %e = math.exp %z : f32
        sparse_tensor.yield %e : f32 }
      absent = {}
    linalg.yield %y : f32
  } -> tensor<4x4xf32, #CSR>
  return %r : tensor<4x4xf32, #CSR>
}

// CHECK-LABEL: @a_constant_is_put_in_order
// CHECK-DAG: dense<[0, 3]> : tensor<2xi64>
// CHECK-DAG: dense<[2, 1]> : tensor<2xi64>
// CHECK-DAG: dense<[7.000000e+00, 5.000000e+00]>
// CHECK: sparse_tensor.assemble
// CHECK: sparse_tensor.convert
func.func @a_constant_is_put_in_order() -> tensor<4x4xf32, #CSR> {
  %c = arith.constant sparse<[[3, 1], [0, 2]], [5.0, 7.0]> : tensor<4x4xf32, #CSR>
  return %c : tensor<4x4xf32, #CSR>
}
