// Constants, dynamic sizes, temporaries, an update in place and a failing check.
func.func @layer(%x: tensor<?x3xf32>) -> tensor<?x4xf32> {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %w = arith.constant dense<[[1., 2., 3., 4.], [-1., 0., 1., 2.], [5., -3., 2., 0.]]> : tensor<3x4xf32>
  %rows = tensor.dim %x, %c0 : tensor<?x3xf32>
  %zeros = tensor.splat %zero[%rows] : tensor<?x4xf32>
  %y = linalg.matmul ins(%x, %w : tensor<?x3xf32>, tensor<3x4xf32>)
      outs(%zeros : tensor<?x4xf32>) -> tensor<?x4xf32>
  %r = arith.maximumf %y, %zeros : tensor<?x4xf32>
  return %r : tensor<?x4xf32>
}

func.func @cube(%a: tensor<?x?xi32>) -> tensor<?x?xi32> {
  %b = linalg.matmul ins(%a, %a : tensor<?x?xi32>, tensor<?x?xi32>)
      outs(%a : tensor<?x?xi32>) -> tensor<?x?xi32>
  %c = linalg.matmul ins(%b, %a : tensor<?x?xi32>, tensor<?x?xi32>)
      outs(%a : tensor<?x?xi32>) -> tensor<?x?xi32>
  return %c : tensor<?x?xi32>
}

func.func @put(%table: tensor<?x2xi8> {loom.dtype = "uint8"}, %at: index,
               %row: tensor<2xi8> {loom.dtype = "uint8"})
    -> (tensor<?x2xi8> {loom.dtype = "uint8"}) {
  %r = tensor.insert_slice %row into %table[%at, 0] [1, 2] [1, 1] : tensor<2xi8> into tensor<?x2xi8>
  return %r : tensor<?x2xi8>
}
