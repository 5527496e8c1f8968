// RUN: einloom-opt %s --loom-desugar | FileCheck %s

func.func private @first() { return }
func.func private @second() { return }

// CHECK-LABEL: @function_values_become_numbers
// CHECK: arith.select %arg0, %{{.+}}, %{{.+}} : index
// CHECK: scf.if
// CHECK:   call @first()
// CHECK: else
// CHECK:   call @second()
func.func @function_values_become_numbers(%which: i1) {
  %first = func.constant @first : () -> ()
  %second = func.constant @second : () -> ()
  %chosen = arith.select %which, %first, %second : () -> ()
  func.call_indirect %chosen() : () -> ()
  return
}

// CHECK-LABEL: @sparse_constants_become_dense
// CHECK: arith.constant dense<{{\[}}[0, 7], [0, 0]]>
func.func @sparse_constants_become_dense() -> tensor<2x2xi32> {
  %c = arith.constant sparse<[[0, 1]], [7]> : tensor<2x2xi32>
  return %c : tensor<2x2xi32>
}

// CHECK-LABEL: @complex_bits
// CHECK-NOT: complex.bitcast
// CHECK: complex.create
func.func @complex_bits(%bits: i64) -> complex<f32> {
  %z = complex.bitcast %bits : i64 to complex<f32>
  return %z : complex<f32>
}
