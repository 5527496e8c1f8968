"""What every row's process would otherwise repeat, for longer than its turns take.

Nothing here may start a thread, which a fork would lack. That rules out ONNX Runtime. OpenBLAS
starts its own anew.
"""

import atexit
import gc
import importlib

from torch._inductor import codecache, cpu_vec_isa

for _name in (
    "jax.experimental.sparse",
    "onnx",
    "scipy.io",
    "scipy.spatial",
    "scipy.special",
    "torch._inductor.codegen.cpp",
    "torch._inductor.compile_fx",
):
    importlib.import_module(_name)

# Inductor tries each instruction set in a child process, and hashes its own source.
cpu_vec_isa.pick_vec_isa()
codecache.torch_key()

# A fork would copy every page that its collector looks at.
gc.freeze()
atexit.register(gc.unfreeze)
