// RUN: einloom-opt %s --split-input-file --verify-diagnostics --loom-normalize \
// RUN:   --loom-batch='batched=0 size=5' --loom-sweep | FileCheck %s

// CHECK-LABEL: @shares_the_matrix
// CHECK-SAME: (%[[X:.+]]: tensor<5x3xf32>, %[[A:.+]]: tensor<2x3xf32>, %{{.+}}) -> tensor<5x2xf32>
// CHECK-NOT: scf.for
// CHECK: iterator_types = ["parallel", "parallel", "reduction"]} ins(%[[A]], %[[X]] :
func.func @shares_the_matrix(%x: tensor<3xf32>, %a: tensor<2x3xf32>, %y: tensor<2xf32>)
    -> tensor<2xf32> {
  %r = linalg.matvec ins(%a, %x : tensor<2x3xf32>, tensor<3xf32>)
                     outs(%y : tensor<2xf32>) -> tensor<2xf32>
  return %r : tensor<2xf32>
}

// -----

// CHECK-LABEL: @takes_examples_in_turn
// CHECK: scf.for %{{.+}} = %c0 to %c5
// CHECK:   tensor.extract_slice %arg1
func.func @takes_examples_in_turn(%start: index, %x: tensor<9xf32>) -> tensor<2xf32> {
  %r = tensor.extract_slice %x[%start] [2] [1] : tensor<9xf32> to tensor<2xf32>
  return %r : tensor<2xf32>
}

// -----

func.func @ragged(%size: index, %x: tensor<9xf32>) -> tensor<?xf32> {
  // expected-error @+1 {{the shape of its result may differ between examples}}
  %r = tensor.extract_slice %x[0] [%size] [1] : tensor<9xf32> to tensor<?xf32>
  return %r : tensor<?xf32>
}
