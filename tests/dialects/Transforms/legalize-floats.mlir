// RUN: einloom-opt %s --loom-legalize-floats=target=x86-64-v3 | FileCheck %s --check-prefixes=CHECK,NATIVE
// RUN: einloom-opt %s --loom-legalize-floats=target=x86-64 | FileCheck %s --check-prefixes=CHECK,EMULATED
// RUN: not einloom-opt %s --loom-legalize-floats=target=vax 2>&1 | FileCheck %s --check-prefix=UNKNOWN

// UNKNOWN: error: there is no target 'vax'

// CHECK-LABEL: @bf16_is_computed_in_f32
// CHECK: arith.shli
// CHECK: arith.addf %{{.+}} : vector<8xf32>
// CHECK-NOT: arith.truncf
// CHECK: arith.bitcast %{{.+}} : vector<8xi16> to vector<8xbf16>
func.func @bf16_is_computed_in_f32(%x: vector<8xbf16>) -> vector<8xbf16> {
  %r = arith.addf %x, %x : vector<8xbf16>
  return %r : vector<8xbf16>
}

// CHECK-LABEL: @f16_converts_natively_where_it_can
// NATIVE-NEXT: arith.extf
// EMULATED-NOT: arith.extf
// CHECK: return
func.func @f16_converts_natively_where_it_can(%x: f16) -> f32 {
  %r = arith.extf %x : f16 to f32
  return %r : f32
}

// The step through f32 rounds to odd, so that the whole rounds once.
// CHECK-LABEL: @from_f64
// CHECK: arith.truncf %arg0 : f64 to f32
// CHECK: arith.ori %{{.+}}, %c1_i32
// NATIVE: arith.truncf %{{.+}} : f32 to f16
func.func @from_f64(%x: f64) -> f16 {
  %r = arith.truncf %x : f64 to f16
  return %r : f16
}
