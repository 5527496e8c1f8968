// Products that ask a pattern for its rows' ends and for its walk.
#rows = #sparse_tensor.encoding<{map = (r, c) -> (r : dense, c : compressed),
                                 posWidth = 32, crdWidth = 32}>
!matrix = tensor<?x?xf32, #rows>
!vector = tensor<?xf32>
!wide = tensor<?x128xf32>

func.func @narrow(%a: !matrix, %x: !vector, %y: !vector) -> !vector {
  %sum = linalg.matvec ins(%a, %x : !matrix, !vector) outs(%y : !vector) -> !vector
  return %sum : !vector
}

func.func @wide(%a: !matrix, %x: !wide, %y: !wide) -> !wide {
  %sum = linalg.matmul ins(%a, %x : !matrix, !wide) outs(%y : !wide) -> !wide
  return %sum : !wide
}
