"""Sets each peer's library up as its users would for speed. Each is imported on demand."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

from benchmarks import THREADS
from benchmarks.row import Call


def aligned(array: NDArray[Any]) -> NDArray[Any]:
    """A copy on a cache line, as PyTorch and JAX would allocate it."""
    space = np.empty(array.nbytes + 64, np.uint8)
    start = -space.ctypes.data % 64
    copy = space[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def to_torch(array: NDArray[Any]) -> Any:
    import torch

    if array.dtype == ml_dtypes.bfloat16:
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)


def torch_call(function: Callable[..., Any], *inputs: NDArray[Any], compiled: bool = False) -> Call:
    import torch

    torch.set_num_threads(THREADS)
    torch.set_grad_enabled(False)
    if compiled:
        function = torch.compile(function, fullgraph=True, dynamic=False)
    return partial(function, *map(to_torch, inputs))


def jax_call(function: Callable[..., Any], *inputs: NDArray[Any]) -> Call:
    import jax

    configure: Callable[[str, bool], None] = jax.config.update
    configure("jax_enable_x64", any(array.dtype == np.float64 for array in inputs))
    # Every result is waited for, so handing the call to another thread only adds time.
    configure("jax_cpu_enable_async_dispatch", False)
    jitted, arrays = jax.jit(function), jax.device_put(inputs)
    return lambda: jitted(*arrays).block_until_ready()


def onnx_call(nodes: Sequence[Any], result: np.dtype[Any], **inputs: NDArray[Any]) -> Call:
    """Runs a graph whose result is named y."""
    import onnxruntime
    from onnx import helper

    code = helper.np_dtype_to_tensor_dtype
    graph = helper.make_graph(
        nodes,
        "benchmark",
        [helper.make_tensor_value_info(name, code(x.dtype), x.shape) for name, x in inputs.items()],
        [helper.make_tensor_value_info("y", code(result), None)],
    )
    model = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 21)])
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = THREADS
    session = onnxruntime.InferenceSession(
        model.SerializeToString(), options, providers=["CPUExecutionProvider"]
    )
    wrap = onnxruntime.OrtValue.ortvalue_from_numpy_with_onnx_type
    feeds = {name: wrap(x, code(x.dtype)) for name, x in inputs.items()}
    return lambda: session.run(["y"], feeds)[0]
