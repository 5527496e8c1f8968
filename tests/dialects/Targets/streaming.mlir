// A large result is stored past the caches, and fenced before its task ends.

// DEFINE: %{compile} = einloom-compile --emit=asm --target=x86-64-v3 < %s
// RUN: %{compile} --function=large | FileCheck %s --check-prefix=LARGE
// RUN: %{compile} --function=small | FileCheck %s --check-prefix=SMALL --implicit-check-not=vmovnt

// Zen 5's last cache has room for this one and its operand.
// RUN: einloom-compile --emit=asm --target=x86-64-v4-amd --function=large < %s | FileCheck %s --check-prefix=SMALL --implicit-check-not=vmovnt

// LARGE-DAG: vmovntps
// LARGE-DAG: {{mfence|lock}}

// SMALL: vaddps

func.func @large(%x: tensor<4096x1024xf32>) -> tensor<4096x1024xf32> {
  %r = arith.addf %x, %x : tensor<4096x1024xf32>
  return %r : tensor<4096x1024xf32>
}

func.func @small(%x: tensor<1024x1024xf32>) -> tensor<1024x1024xf32> {
  %r = arith.addf %x, %x : tensor<1024x1024xf32>
  return %r : tensor<1024x1024xf32>
}
