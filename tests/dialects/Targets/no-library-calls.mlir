// Narrow floats and the common transcendentals are inline on every target.

// DEFINE: %{compile} = einloom-compile --emit=asm < %s
// DEFINE: %{check} = FileCheck %s --implicit-check-not='{{__trunc|__extend|__gnu_|__float|__fix}}' \
// DEFINE:   --implicit-check-not='{{(exp|log|tanh|erf|fma)f}}'

// RUN: %{compile} --target=x86-64 | %{check}
// RUN: %{compile} --target=x86-64-v3 | %{check}
// RUN: %{compile} --target=x86-64-v4 | %{check}
// RUN: %{compile} --target=aarch64 | %{check}
// CHECK: loom.entry0

// The reference calls the C library, and so can judge the others.
// RUN: %{compile} --reference | FileCheck %s --check-prefix=REFERENCE
// REFERENCE: expf

func.func @bf16(%x: tensor<?xbf16>) -> tensor<?xbf16> {
  %a = math.exp %x : tensor<?xbf16>
  %b = math.erf %a : tensor<?xbf16>
  return %b : tensor<?xbf16>
}

func.func @f16(%x: tensor<?xf16>) -> tensor<?xf16> {
  %a = math.log %x : tensor<?xf16>
  %b = math.tanh %a : tensor<?xf16>
  %isLess = arith.cmpf olt, %x, %b : tensor<?xf16>
  %r = arith.select %isLess, %x, %b : tensor<?xi1>, tensor<?xf16>
  return %r : tensor<?xf16>
}

func.func @casts(%x: tensor<?xf64>, %i: tensor<?xi64>)
    -> (tensor<?xbf16>, tensor<?xf16>, tensor<?xf8E4M3FN>, tensor<?xbf16>) {
  %a = arith.truncf %x : tensor<?xf64> to tensor<?xbf16>
  %b = arith.truncf %x : tensor<?xf64> to tensor<?xf16>
  %c = arith.truncf %x : tensor<?xf64> to tensor<?xf8E4M3FN>
  %d = arith.sitofp %i : tensor<?xi64> to tensor<?xbf16>
  return %a, %b, %c, %d : tensor<?xbf16>, tensor<?xf16>, tensor<?xf8E4M3FN>, tensor<?xbf16>
}

func.func @matmul(%a: tensor<37x37xf16>) -> tensor<37x37xf16> {
  %r = linalg.matmul ins(%a, %a : tensor<37x37xf16>, tensor<37x37xf16>)
                     outs(%a : tensor<37x37xf16>) -> tensor<37x37xf16>
  return %r : tensor<37x37xf16>
}
