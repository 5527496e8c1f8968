// RUN: einloom-opt %s --loom-name-kernels --mlir-print-debuginfo --mlir-print-local-scope | FileCheck %s

// CHECK: } loc("contraction+tanh ?x4 over 8 f32 at net.py:12"("/home/net.py":13:0))
func.func @layer(%a: tensor<?x8xf32>, %b: tensor<8x4xf32>, %m: index) -> tensor<?x4xf32> {
  %zero = arith.constant 0.0 : f32
  %n = arith.constant 4 : index
  %k = arith.constant 8 : index
  %c = loom.kernel [%m, %n] over [%k] -> tensor<?x4xf32> {
  ^bb0(%i: index, %j: index, %p: index):
    %x = tensor.extract %a[%i, %p] : tensor<?x8xf32>
    %y = tensor.extract %b[%p, %j] : tensor<8x4xf32>
    %xy = arith.mulf %x, %y : f32
    %sum = loom.reduce addf %zero, %xy : f32 loc("/home/net.py":12:0)
    %r = math.tanh %sum : f32
    loom.yield %r : f32
  } loc("/home/net.py":13:0)
  return %c : tensor<?x4xf32>
}

// CHECK: } loc("copy ? i8 in embedding"("embedding"))
func.func @copy(%a: tensor<?xi8>, %n: index) -> tensor<?xi8> {
  %c = loom.kernel [%n] -> tensor<?xi8> {
  ^bb0(%i: index):
    %x = tensor.extract %a[%i] : tensor<?xi8>
    loom.yield %x : i8
  } loc("embedding")
  return %c : tensor<?xi8>
}

// CHECK-LABEL: @step
// CHECK: } loc("copy 4 i8
// CHECK: } loc("copy i8
func.func @step(%a: memref<4xi8>, %x: i8, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  scf.parallel (%s) = (%c0) to (%n) step (%c1) {
    loom.kernel [%c4] into %a : memref<4xi8> {
    ^bb0(%i: index):
      loom.yield %x : i8
    }
  }
  return
}
