// RUN: einloom-opt %s --loom-generate=target=x86-64-v3 | FileCheck %s -DLANES=8 --implicit-check-not=loom.kernel
// RUN: einloom-opt %s --loom-generate=target=x86-64-v4 | FileCheck %s -DLANES=16 --implicit-check-not=loom.kernel
// RUN: einloom-opt %s --loom-generate=target=aarch64 | FileCheck %s -DLANES=4 --implicit-check-not=loom.kernel

// CHECK-LABEL: @elementwise
// CHECK: loom.parallel
// CHECK: math.sqrt %{{.+}} : vector<{{[0-9]+}}xf32>
func.func @elementwise(%x: memref<?xf32>, %out: memref<?xf32>, %n: index) {
  loom.kernel [%n] into %out : memref<?xf32> {
  ^bb0(%i: index):
    %element = memref.load %x[%i] : memref<?xf32>
    %root = math.sqrt %element : f32
    loom.yield %root : f32
  }
  return
}

!matrix = memref<512x512xf32>

// The sums stay in registers, and the epilogue works on them there.
// CHECK-LABEL: @contraction
// CHECK: loom.parallel
// CHECK: scf.for {{.+}} iter_args({{.+}}) -> (vector<[[LANES]]xf32>, vector<[[LANES]]xf32>,
// CHECK: arith.mulf %{{.+}} fastmath<contract> : vector<[[LANES]]xf32>
// CHECK: math.tanh %{{.+}} : vector<{{[0-9]+}}xf32>
func.func @contraction(%a: !matrix, %b: !matrix, %out: !matrix) {
  %n = arith.constant 512 : index
  %zero = arith.constant 0.0 : f32
  loom.kernel [%n, %n] over [%n] into %out : !matrix {
  ^bb0(%i: index, %j: index, %k: index):
    %x = memref.load %a[%i, %k] : !matrix
    %y = memref.load %b[%k, %j] : !matrix
    %product = arith.mulf %x, %y : f32
    %sum = loom.reduce addf %zero, %product : f32
    %r = math.tanh %sum : f32
    loom.yield %r : f32
  }
  return
}
