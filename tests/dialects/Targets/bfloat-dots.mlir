// Only AMD's cores multiply bfloat16 sooner with their dot instruction. Plain
// multiply-adds remain there for panels with tiny numbers.

// DEFINE: %{compile} = einloom-compile --emit=asm < %s

// RUN: %{compile} --target=x86-64-v4-amd | FileCheck %s
// RUN: %{compile} --target=x86-64-v4-vnni | FileCheck %s --check-prefix=PLAIN --implicit-check-not=vdpbf16ps

// CHECK-DAG: vdpbf16ps{{.*}}zmm
// CHECK-DAG: vfmadd{{.*}}zmm
// PLAIN: vfmadd{{.*}}zmm

!halves = tensor<384x384xbf16>
!sums = tensor<384x384xf32>

func.func @main(%a: !halves, %b: !halves, %c: !sums) -> !sums {
  %r = linalg.matmul ins(%a, %b : !halves, !halves) outs(%c : !sums) -> !sums
  return %r : !sums
}
