// A whole module links for every target, and needs no library but libm. Its
// shared object follows 192 bytes of headers (runtime/abi/module_file.h).

// DEFINE: %{compile} = einloom-compile < %s
// DEFINE: %{check} = tail -c +193 | llvm-readelf --file-header --dynamic --dyn-syms - \
// DEFINE:   | FileCheck %s --implicit-check-not=NEEDED --implicit-check-not='UND __' --implicit-check-not=TEXTREL

// RUN: %{compile} --target=x86-64 | %{check} -DMACHINE=X86-64
// RUN: %{compile} --target=x86-64-v3 | %{check} -DMACHINE=X86-64
// RUN: %{compile} --target=x86-64-v3-vnni | %{check} -DMACHINE=X86-64
// RUN: %{compile} --target=x86-64-v4 | %{check} -DMACHINE=X86-64
// RUN: %{compile} --target=x86-64-v4-vnni | %{check} -DMACHINE=X86-64
// RUN: %{compile} --target=x86-64-v4-amd | %{check} -DMACHINE=X86-64
// RUN: %{compile} --target=aarch64 | %{check} -DMACHINE=AArch64
// RUN: %{compile} --target=aarch64-dotprod | %{check} -DMACHINE=AArch64

// CHECK: Type: DYN
// CHECK: Machine: {{.*}}[[MACHINE]]
// CHECK: (NEEDED) Shared library: [libm.so.6]
// CHECK: UND erf{{$}}

// RUN: not %{compile} --target=vax 2>&1 | FileCheck %s --check-prefix=UNKNOWN
// UNKNOWN: error: there is no target named vax

// RUN: not %{compile} --target=x86-64 --target=aarch64 2>&1 | FileCheck %s --check-prefix=MIXED
// MIXED: error: one module cannot have code for both x86-64 and aarch64

func.func @quantized(%a: tensor<?x64xi8>, %b: tensor<64x50xi8>, %c: tensor<?x50xi32>) -> tensor<?x50xi32> {
  %r = linalg.matmul ins(%a, %b : tensor<?x64xi8>, tensor<64x50xi8>)
                     outs(%c : tensor<?x50xi32>) -> tensor<?x50xi32>
  return %r : tensor<?x50xi32>
}

func.func @softmax(%x: tensor<?x?xbf16>) -> tensor<?x?xbf16> {
  %r = linalg.softmax dimension(1) ins(%x : tensor<?x?xbf16>)
                      outs(%x : tensor<?x?xbf16>) -> tensor<?x?xbf16>
  return %r : tensor<?x?xbf16>
}

func.func @library(%x: tensor<3xf64>) -> tensor<3xf64> {
  %scale = arith.constant dense<[1.0, 2.0, 3.0]> : tensor<3xf64>
  %scaled = arith.mulf %x, %scale : tensor<3xf64>
  %sine = math.sin %scaled : tensor<3xf64>
  %r = math.erf %sine : tensor<3xf64>
  return %r : tensor<3xf64>
}
