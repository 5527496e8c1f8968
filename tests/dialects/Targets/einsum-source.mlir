// The source that the C++ API writes for an einsum.

// RUN: printf 'ij,j\nint32\ntensor<?x4xi8> uint8\ntensor<4xi8> int8\n' | einloom-compile --einsum --emit=kernels | FileCheck %s
// CHECK: loom.dtype = "uint8", loom.type = tensor<?x4xi8>
// CHECK-SAME: loom.entry = "einsum"
// CHECK-SAME: loom.dtype = "int32", loom.type = tensor<?xi32>

// RUN: printf 'i\n\ntensor<4xf32> int8\n' | not einloom-compile --einsum 2>&1 | FileCheck %s --check-prefix=TYPE
// TYPE: error: tensor<4xf32> is not a tensor of int8

// RUN: printf 'ij\n\ntensor<4xf32> float32\n' | not einloom-compile --einsum 2>&1 | FileCheck %s --check-prefix=RANK
// RANK: error: einsum "ij"
