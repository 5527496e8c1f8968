"""Runs in a fresh environment, and prints the files that the process has mapped."""

from pathlib import Path

import numpy as np

import einloom as el

random = np.random.default_rng(0)
a = random.integers(0, 256, (301, 400), np.uint8)
b = random.integers(-128, 128, (400, 203), np.int8)
el.set_num_threads(2)
product = el.einsum("mk,kn->mn", a, b, out_dtype=el.int32)
np.testing.assert_array_equal(product, a.astype(np.int64) @ b)

module = el.compile("""
    func.func @main(%x: tensor<?xf32>) -> tensor<?xf32> {
      %y = math.exp %x : tensor<?xf32>
      return %y : tensor<?xf32>
    }""")
x = np.linspace(-1, 1, 9, dtype=np.float32)
np.testing.assert_allclose(module["main"](x), np.exp(x), rtol=1e-6)
assert el.cache_info().compiles == 2

print(Path("/proc/self/maps").read_text())
