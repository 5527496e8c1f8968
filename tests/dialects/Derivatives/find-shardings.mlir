// RUN: einloom-opt %s --loom-normalize --loom-find-shardings | FileCheck %s

// Rows can be cut. Columns cannot, since each piece would add %y again.
// CHECK: loom.shardings = {{\[\[\[}}0, unit, 0], [0]]]}
func.func @main(%a: tensor<?x?xf32>, %x: tensor<?xf32>, %y: tensor<?xf32>) -> tensor<?xf32> {
  %r = linalg.matvec ins(%a, %x : tensor<?x?xf32>, tensor<?xf32>)
                     outs(%y : tensor<?xf32>) -> tensor<?xf32>
  return %r : tensor<?xf32>
}
