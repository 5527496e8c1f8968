// A tile is a run of multiply-adds on whole registers, with no spill among them.

// RUN: einloom-compile --emit=asm --target=x86-64 < %s | FileCheck %s --check-prefix=SSE2 --implicit-check-not=vfmadd --implicit-check-not=ymm
// RUN: einloom-compile --emit=asm --target=x86-64-v3 < %s | FileCheck %s --check-prefix=AVX2 --implicit-check-not=zmm
// RUN: einloom-compile --emit=asm --target=x86-64-v4 < %s | FileCheck %s --check-prefix=AVX512
// RUN: einloom-compile --emit=asm --target=aarch64 < %s | FileCheck %s --check-prefix=NEON

// SSE2-COUNT-8: mulps

// AVX2: vfmadd231ps {{.+}}, %ymm
// AVX2-NOT: Spill
// AVX2: {{^[[:space:]]+j[a-z]+}}

// AVX512: vfmadd231ps {{.+}}, %zmm
// AVX512-NOT: Spill
// AVX512: {{^[[:space:]]+j[a-z]+}}

// NEON: fmla v{{[0-9]+}}.4s
// NEON-NOT: Spill
// NEON: {{^[[:space:]]+(b\.|cbn?z)}}

!matrix = tensor<384x384xf32>

func.func @matmul(%a: !matrix, %b: !matrix, %c: !matrix) -> !matrix {
  %r = linalg.matmul ins(%a, %b : !matrix, !matrix) outs(%c : !matrix) -> !matrix
  return %r : !matrix
}
