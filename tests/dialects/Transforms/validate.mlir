// RUN: einloom-opt %s --loom-validate --split-input-file --verify-diagnostics

func.func @accepted(%x: tensor<?xi8> {loom.dtype = "uint8"}) -> tensor<?xi8> {
  return %x : tensor<?xi8>
}

// -----

// expected-error @below {{a module may hold only func.func, but holds 'memref.global'}}
memref.global @table : memref<4xf32>

// -----

func.func @other_dialect() {
  // expected-error @below {{'memref.alloc' is not supported}}
  %m = memref.alloc() : memref<4xf32>
  return
}

// -----

// expected-error @below {{arrays are ranked tensors}}
func.func @unranked(%x: tensor<*xf32>) { return }

// -----

// expected-error @below {{integers are signless}}
func.func @signed(%x: tensor<4xui8>) { return }

// -----

// expected-error @below {{has an unsupported element type}}
func.func @wide(%x: tensor<4xf80>) { return }

// -----

// expected-error @below {{has an encoding}}
func.func @encoded(%x: tensor<4xf32, "tiled">) { return }

// -----

// expected-error @below {{has more elements than 63 bits can count}}
func.func @huge(%x: tensor<4294967296x4294967296xf32>) { return }

// -----

// expected-error @below {{argument 0 has loom.dtype = "uint8", which does not name a type that is stored as 'i32'}}
func.func @wrong_dtype(%x: tensor<4xi32> {loom.dtype = "uint8"}) { return }

// -----

// expected-error @below {{argument 0 needs one stride for each dimension}}
func.func @wrong_strides(%x: tensor<4x4xf32> {loom.strides = array<i64: 1>}) { return }

// -----

// expected-error @below {{@external has no body}}
func.func private @external()

func.func @caller() {
  call @external() : () -> ()
  return
}

// -----

func.func @rounding(%x: f32) {
  // expected-error @below {{the only supported rounding is to_nearest_even}}
  %y = arith.truncf %x upward : f32 to f16
  return
}

// -----

func.func @short_resource() {
  // expected-error @below {{the resource 'weights' holds 4 bytes, but 'tensor<2xf32>' needs 8}}
  %w = arith.constant dense_resource<weights> : tensor<2xf32>
  return
}

{-# dialect_resources: { builtin: { weights: "0x040000000000803F" } } #-}
