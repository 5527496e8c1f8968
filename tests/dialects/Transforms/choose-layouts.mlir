// RUN: einloom-compile --emit=kernels < %s | FileCheck %s

// CHECK-LABEL: loom.entry = "chain"
// CHECK: loom.kernel {{.*}} -> tensor<1x38x38x16xf32>
// CHECK: loom.kernel {{.*}} -> tensor<1x36x36x16xf32>
// CHECK: loom.kernel {{.*}} -> tensor<1x16x36x36xf32>
func.func @chain(%x: tensor<1x16x40x40xf32>, %w: tensor<16x16x3x3xf32>) -> tensor<1x16x36x36xf32> {
  %first = arith.constant dense<0.0> : tensor<1x16x38x38xf32>
  %second = arith.constant dense<0.0> : tensor<1x16x36x36xf32>
  %y = linalg.conv_2d_nchw_fchw ins(%x, %w : tensor<1x16x40x40xf32>, tensor<16x16x3x3xf32>)
      outs(%first : tensor<1x16x38x38xf32>) -> tensor<1x16x38x38xf32>
  %z = linalg.conv_2d_nchw_fchw ins(%y, %w : tensor<1x16x38x38xf32>, tensor<16x16x3x3xf32>)
      outs(%second : tensor<1x16x36x36xf32>) -> tensor<1x16x36x36xf32>
  return %z : tensor<1x16x36x36xf32>
}

// CHECK-LABEL: loom.entry = "alone"
// CHECK-NOT: 38x38x64
// CHECK: return
func.func @alone(%x: tensor<1x16x40x40xf32>, %w: tensor<64x16x3x3xf32>) -> tensor<1x64x38x38xf32> {
  %zeros = arith.constant dense<0.0> : tensor<1x64x38x38xf32>
  %y = linalg.conv_2d_nchw_fchw ins(%x, %w : tensor<1x16x40x40xf32>, tensor<64x16x3x3xf32>)
      outs(%zeros : tensor<1x64x38x38xf32>) -> tensor<1x64x38x38xf32>
  return %y : tensor<1x64x38x38xf32>
}

// CHECK-LABEL: loom.entry = "many_terms_for_a_channel"
// CHECK: 38x38x16
// CHECK: return
func.func @many_terms_for_a_channel(%x: tensor<1x16x40x40xf32>, %w: tensor<16x16x3x3xf32>) -> tensor<1x16x38x38xf32> {
  %zeros = arith.constant dense<0.0> : tensor<1x16x38x38xf32>
  %y = linalg.conv_2d_nchw_fchw ins(%x, %w : tensor<1x16x40x40xf32>, tensor<16x16x3x3xf32>)
      outs(%zeros : tensor<1x16x38x38xf32>) -> tensor<1x16x38x38xf32>
  return %y : tensor<1x16x38x38xf32>
}
