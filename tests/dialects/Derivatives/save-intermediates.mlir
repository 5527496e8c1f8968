// RUN: einloom-opt %s --loom-normalize --loom-save-intermediates=wrt=0 | FileCheck %s

// The sine needs the first product. Nothing needs the second.
// CHECK: func.func @main({{.+}}) -> (tensor<2xf32>, tensor<3xf32>)
func.func @main(%x: tensor<2xf32>, %a: tensor<3x2xf32>, %b: tensor<3xf32>) -> tensor<2xf32> {
  %first = linalg.matvec ins(%a, %x : tensor<3x2xf32>, tensor<2xf32>)
                         outs(%b : tensor<3xf32>) -> tensor<3xf32>
  %sine = math.sin %first : tensor<3xf32>
  %second = linalg.vecmat ins(%sine, %a : tensor<3xf32>, tensor<3x2xf32>)
                          outs(%x : tensor<2xf32>) -> tensor<2xf32>
  %r = arith.negf %second : tensor<2xf32>
  return %r : tensor<2xf32>
}
