// Narrow products use each target's exact dot instruction. pmaddubsw saturates.

// DEFINE: %{compile} = einloom-compile --emit=asm < %s
// DEFINE: %{check} = FileCheck %s --implicit-check-not=pmaddubsw

// RUN: %{compile} --function=bytes --target=x86-64 | %{check} -DOP=pmaddwd -DON=xmm
// RUN: %{compile} --function=bytes --target=x86-64-v3 | %{check} -DOP=vpmaddwd -DON=ymm
// RUN: %{compile} --function=mixed_bytes --target=x86-64-v3-vnni | %{check} -DOP=vpdpbusd -DON=ymm
// RUN: %{compile} --function=mixed_bytes --target=x86-64-v3 | %{check} -DOP=vpmaddwd -DON=ymm
// RUN: %{compile} --function=bytes --target=x86-64-v3-vnni | %{check} -DOP=vpdpbusd -DON=ymm
// RUN: %{compile} --function=unsigned_bytes --target=x86-64-v4-vnni | %{check} -DOP=vpdpbusd -DON=zmm
// RUN: %{compile} --function=mixed_bytes --target=aarch64-dotprod | %{check} -DOP=sdot -DON=.16b
// RUN: %{compile} --function=bytes --target=x86-64-v4 | %{check} -DOP=vpmaddwd -DON=zmm
// RUN: %{compile} --function=mixed_bytes --target=x86-64-v4-vnni | %{check} -DOP=vpdpbusd -DON=zmm
// RUN: %{compile} --function=bytes --target=aarch64-dotprod | %{check} -DOP=sdot -DON=.16b
// RUN: %{compile} --function=unsigned_bytes --target=aarch64-dotprod | %{check} -DOP=udot -DON=.16b
// RUN: %{compile} --function=words --target=x86-64-v3 | %{check} -DOP=vpmaddwd -DON=ymm
// RUN: %{compile} --function=words --target=x86-64-v3-vnni | %{check} -DOP=vpdpwssd -DON=ymm --implicit-check-not=vpmaddwd
// RUN: %{compile} --function=words --target=x86-64-v4-vnni | %{check} -DOP=vpdpwssd -DON=zmm --implicit-check-not=vpmaddwd

// CHECK-COUNT-8: [[OP]]{{.*}}[[ON]]

!bytes = tensor<384x384xi8>
!words = tensor<384x384xi16>
!sums = tensor<384x384xi32>

func.func @bytes(%a: !bytes, %b: !bytes, %c: !sums) -> !sums {
  %r = linalg.matmul ins(%a, %b : !bytes, !bytes) outs(%c : !sums) -> !sums
  return %r : !sums
}

func.func @unsigned_bytes(%a: !bytes, %b: !bytes, %c: !sums) -> !sums {
  %r = linalg.matmul {cast = #linalg.type_fn<cast_unsigned>}
      ins(%a, %b : !bytes, !bytes) outs(%c : !sums) -> !sums
  return %r : !sums
}

func.func @mixed_bytes(%a: !bytes, %b: !bytes, %c: !sums) -> !sums {
  %x = arith.extui %a : !bytes to !sums
  %y = arith.extsi %b : !bytes to !sums
  %r = linalg.matmul ins(%x, %y : !sums, !sums) outs(%c : !sums) -> !sums
  return %r : !sums
}

func.func @words(%a: !words, %b: !words, %c: !sums) -> !sums {
  %r = linalg.matmul ins(%a, %b : !words, !words) outs(%c : !sums) -> !sums
  return %r : !sums
}
