"""A matrix product of any element types, and each peer's ways to compute it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

import einloom as el
from benchmarks import frameworks, machine
from benchmarks.row import Call, Contest, Work

Array = NDArray[Any]

f32, f64, f16 = np.dtype(np.float32), np.dtype(np.float64), np.dtype(np.float16)
i8, u8, i32 = np.dtype(np.int8), np.dtype(np.uint8), np.dtype(np.int32)
bf16 = np.dtype(ml_dtypes.bfloat16)

# Enough for any order of summation, but not for a narrower accumulator.
TOLERANCES: dict[np.dtype[Any], float] = {f64: 1e-13, f32: 2e-5, bf16: 2**-7, i32: 0}


def random_array(seed: int, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    """Integers take their whole range, which shows up a peer that saturates."""
    generator = np.random.default_rng(seed)
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        return frameworks.aligned(generator.integers(limits.min, limits.max, shape, dtype, True))
    return frameworks.aligned(generator.standard_normal(shape).astype(dtype))


@dataclass(frozen=True)
class Product:
    m: int
    n: int
    k: int
    a: np.dtype[Any] = f32
    b: np.dtype[Any] = f32
    out: np.dtype[Any] = f32
    batch: tuple[int, ...] = ()
    transposed: bool = False  # B is stored as N x K
    streams: bool = False  # reading B, not arithmetic, may be the limit

    def operands(self) -> tuple[Array, Array]:
        stored = (self.n, self.k) if self.transposed else (self.k, self.n)
        return (
            random_array(0, (*self.batch, self.m, self.k), self.a),
            random_array(1, (*self.batch, *stored), self.b),
        )

    def right(self, b: Any) -> Any:
        """The stored B as K x N, in any framework."""
        return b.T if self.transposed else b

    def arithmetic(self) -> str | None:
        if self.out == i32:
            # Without a dot instruction, no one loop is known to be the fastest.
            return "int8 dots" if "avx512_vnni" in machine.cpu_flags() else None
        if self.a == self.b == bf16 and machine.has_fast_bfloat16_dots():
            return "bf16 dots"
        return "f64 FMA" if self.out == f64 else "f32 FMA"

    def contest(self) -> Contest:
        a, b = self.operands()
        return Contest(
            einloom=partial(el.matmul, a, self.right(b), out_dtype=self.out),
            peers={name: partial(set_up, a, b) for name, set_up in self.peers().items()},
            expected=lambda: a.astype(f64) @ self.right(b).astype(f64),
            tolerance=TOLERANCES[self.out],
            work=Work(2 * a.size * self.n, b.nbytes if self.streams else 0, self.arithmetic()),
        )

    def peers(self) -> dict[str, Callable[[Array, Array], Call]]:
        peers: dict[str, Callable[[Array, Array], Call]] = {
            "NumPy": self.numpy,
            "PyTorch": self.torch_widened,
            "PyTorch compiled": partial(self.torch_widened, compiled=True),
            "JAX": self.jax_dot,
            "ONNX Runtime": self.onnx,
        }
        if self.b != self.blas_type and (self.out != f32 or self.b == i8):
            peers["PyTorch narrow"] = self.torch_narrow
        if self.m == 1 and self.transposed:
            peers["JAX multiply-sum"] = self.jax_multiply_sum
        return peers

    @property
    def blas_type(self) -> np.dtype[Any]:
        """The narrowest type of BLAS that is right for any values of the operands."""
        if self.out != i32:
            return f64 if self.out == f64 else f32
        a, b = (max(-np.iinfo(each).min, np.iinfo(each).max) for each in (self.a, self.b))
        return f32 if a * b * self.k <= 2**24 else f64

    def numpy(self, a: Array, b: Array) -> Call:
        wide, b = self.blas_type, self.right(b)
        if self.a == self.b == wide:
            return partial(np.matmul, a, b)
        return lambda: (a.astype(wide, copy=False) @ b.astype(wide)).astype(self.out, copy=False)

    def torch_widened(self, a: Array, b: Array, compiled: bool = False) -> Call:
        import torch

        if self.a == self.b == self.blas_type:
            function = torch.nn.functional.linear if self.transposed else torch.matmul
            return frameworks.torch_call(function, a, b, compiled=compiled)
        wide, out = (getattr(torch, each.name) for each in (self.blas_type, self.out))
        return frameworks.torch_call(
            lambda a, b: (a.to(wide) @ self.right(b).to(wide)).to(out), a, b, compiled=compiled
        )

    def torch_narrow(self, a: Array, b: Array) -> Call:
        """PyTorch's kernels that read B as it is stored."""
        import torch

        if self.out == i32:
            return frameworks.torch_call(lambda a, b: torch._int_mm(a, self.right(b)), a, b)
        if self.b == i8:
            weights = np.ascontiguousarray(self.right(b).T)
            return frameworks.torch_call(
                torch._weight_int8pack_mm, a, weights, np.ones(self.n, f32)
            )
        return frameworks.torch_call(lambda a, b: a @ self.right(b), a, b)

    def jax_dot(self, a: Array, b: Array) -> Call:
        import jax.numpy as jnp

        spec = "...mk,...nk->...mn" if self.transposed else "...mk,...kn->...mn"
        return frameworks.jax_call(partial(jnp.einsum, spec, preferred_element_type=self.out), a, b)

    def jax_multiply_sum(self, a: Array, b: Array) -> Call:
        """XLA fuses the cast into this, where its dot would widen B first."""
        return frameworks.jax_call(
            lambda a, b: (a.astype(f32) * b.astype(f32)).sum(1)[None].astype(self.out), a, b
        )

    def onnx(self, a: Array, b: Array) -> Call:
        from onnx.helper import make_node, np_dtype_to_tensor_dtype

        if self.out == i32:
            nodes = [make_node("MatMulInteger", ["a", "b"], ["y"])]
            return frameworks.onnx_call(nodes, i32, a=a, b=b)
        # ONNX Runtime removes a cast that changes nothing.
        wide = np_dtype_to_tensor_dtype(self.blas_type)
        nodes = [make_node("Cast", [name], [name.upper()], to=wide) for name in "ab"]
        if self.transposed:
            nodes.append(make_node("Gemm", ["A", "B"], ["y"], transB=1))
        else:
            nodes.append(make_node("MatMul", ["A", "B"], ["y"]))
        return frameworks.onnx_call(nodes, self.blas_type, a=a, b=b)
