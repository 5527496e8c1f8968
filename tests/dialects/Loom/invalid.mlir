// RUN: einloom-opt %s --split-input-file --verify-diagnostics

func.func @no_destination(%x: f32) {
  // expected-error @below {{needs either a result or a memref to write into}}
  loom.kernel [] {
    loom.yield %x : f32
  }
  return
}

// -----

func.func @missing_size(%x: f32) {
  // expected-error @below {{needs a size for each dimension}}
  %r = loom.kernel [] -> tensor<4xf32> {
    loom.yield %x : f32
  }
  return
}

// -----

func.func @missing_index(%x: f32, %n: index) {
  // expected-error @below {{needs an index argument for each size and depth}}
  %r = loom.kernel [%n] over [%n] -> tensor<?xf32> {
  ^bb0(%i: index):
    loom.yield %x : f32
  }
  return
}

// -----

func.func @wrong_element(%x: f64) {
  // expected-error @below {{must yield an element of 'tensor<f32>'}}
  %r = loom.kernel [] -> tensor<f32> {
    loom.yield %x : f64
  }
  return
}

// -----

func.func @stray_reduction(%x: f32) {
  // expected-error @below {{expects parent op 'loom.kernel'}}
  %r = loom.reduce addf %x, %x : f32
  return
}
