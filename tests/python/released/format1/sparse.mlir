// Sparse arguments, and results whose patterns are shared, joined, multiplied,
// masked and constant.
#csr = #sparse_tensor.encoding<{map = (i, j) -> (i : dense, j : compressed),
                                posWidth = 32, crdWidth = 32}>
!csr = tensor<?x?xf32, #csr>

func.func @matvec(%a: !csr, %x: tensor<?xf32>, %y: tensor<?xf32>) -> tensor<?xf32> {
  %r = linalg.matvec ins(%a, %x : !csr, tensor<?xf32>) outs(%y : tensor<?xf32>) -> tensor<?xf32>
  return %r : tensor<?xf32>
}

func.func @negate(%a: !csr) -> !csr {
  %r = arith.negf %a : !csr
  return %r : !csr
}

func.func @add(%a: !csr, %b: !csr) -> !csr {
  %r = arith.addf %a, %b : !csr
  return %r : !csr
}

func.func @square(%a: !csr) -> !csr {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %a, %c0 : !csr
  %empty = tensor.empty(%n, %n) : !csr
  %r = linalg.matmul ins(%a, %a : !csr, !csr) outs(%empty : !csr) -> !csr
  return %r : !csr
}

func.func @compress(%x: tensor<?x?xf32>) -> !csr {
  %r = sparse_tensor.convert %x : tensor<?x?xf32> to !csr
  return %r : !csr
}

func.func @constant() -> tensor<2x3xf32, #csr> {
  %c = arith.constant sparse<[[0, 2], [1, 0]], [5.0, 7.0]> : tensor<2x3xf32>
  %r = sparse_tensor.convert %c : tensor<2x3xf32> to tensor<2x3xf32, #csr>
  return %r : tensor<2x3xf32, #csr>
}
