// The passes together: each of these has one outermost parallel loop, and
// allocates nothing.

// DEFINE: %{compile} = einloom-compile --target=x86-64-v3 --emit=loops < %s
// DEFINE: %{check} = FileCheck %s --strict-whitespace --implicit-check-not=memref.alloc

// RUN: %{compile} --function=dense_layer | %{check}
// RUN: %{compile} --function=softmax | %{check}
// RUN: %{compile} --function=attention | %{check}

// CHECK: {{^    loom.parallel}}
// CHECK-NOT: {{^    loom.parallel}}

!square = tensor<512x512xf32>
!tall = tensor<512x64xf32>

func.func @dense_layer(%x: !square, %weights: tensor<512x512xbf16>, %bias: !square) -> !square {
  %wide = arith.extf %weights : tensor<512x512xbf16> to !square
  %sums = linalg.matmul ins(%x, %wide : !square, !square) outs(%bias : !square) -> !square
  %r = math.tanh %sums : !square
  return %r : !square
}

func.func @softmax(%x: !square) -> !square {
  %r = linalg.softmax dimension(1) ins(%x : !square) outs(%x : !square) -> !square
  return %r : !square
}

func.func @attention(%q: !tall, %k: tensor<64x512xf32>, %v: !tall) -> !tall {
  %noScores = arith.constant dense<0.0> : !square
  %noValues = arith.constant dense<0.0> : !tall
  %scores = linalg.matmul ins(%q, %k : !tall, tensor<64x512xf32>) outs(%noScores : !square) -> !square
  %weights = func.call @softmax(%scores) : (!square) -> !square
  %r = linalg.matmul ins(%weights, %v : !square, !tall) outs(%noValues : !tall) -> !tall
  return %r : !tall
}
