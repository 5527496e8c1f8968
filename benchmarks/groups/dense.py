"""Dense contractions. Sizes are M x N x K, and every operand is a run-time input."""

from dataclasses import replace
from functools import partial

import numpy as np

import einloom as el
from benchmarks import frameworks, machine
from benchmarks.product import Product, bf16, f16, f64, i8, i32, u8
from benchmarks.row import Call, Contest, Goal, Row, Work


def cube(size: int) -> Product:
    return Product(size, size, size)


def unless_cpu_has(instructions: set[str], floor: float) -> float | None:
    """There is no floor where peers use matrix instructions that Einloom does not."""
    return None if instructions & machine.cpu_flags() else floor


def small_call(library: str) -> Contest:
    """The overhead of a call, against the library whose tensors they are."""
    contest = replace(cube(8).contest(), work=Work(), bounded_memory=False)
    convert = frameworks.to_torch if library == "PyTorch" else np.asarray
    return replace(
        contest,
        einloom=partial(el.matmul, *map(convert, cube(8).operands())),
        peers={library: contest.peers[library]},
    )


def specialised(product: Product) -> Call:
    m, n, k = product.m, product.n, product.k
    a, b, c = f"tensor<{m}x{k}xf32>", f"tensor<{k}x{n}xf32>", f"tensor<{m}x{n}xf32>"
    module = el.compile(f"""
        func.func @main(%a: {a}, %b: {b}) -> {c} {{
          %zero = arith.constant 0.0 : f32
          %empty = tensor.empty() : {c}
          %zeros = linalg.fill ins(%zero : f32) outs(%empty : {c}) -> {c}
          %c = linalg.matmul ins(%a, %b : {a}, {b}) outs(%zeros : {c}) -> {c}
          return %c : {c}
        }}""")
    return partial(module["main"], *product.operands())


def dynamic(product: Product, varied: str) -> Contest:
    """A product whose `varied` sizes have changed often, against one compiled for it."""
    for step in range(1, 21):
        sizes = {name: getattr(product, name) + step * (name in varied) for name in "mnk"}
        a, b = (sizes["m"], sizes["k"]), (sizes["k"], sizes["n"])
        el.matmul(np.zeros(a, np.float32), np.zeros(b, np.float32))
    contest = product.contest()
    return replace(
        contest,
        einloom=partial(el.matmul, *product.operands()),
        peers={"specialised": partial(specialised, product)},
        bounded_memory=False,
    )


NEAR_PEAK, AHEAD, AT_BANDWIDTH = Goal(1.1, share=0.92), Goal(1.2), Goal(share=0.9)

FLOAT32 = {
    "256 cubed": (cube(256), NEAR_PEAK),
    "1024 cubed": (cube(1024), NEAR_PEAK),
    "2048 cubed": (cube(2048), NEAR_PEAK),
    "1001x1003x999": (Product(1001, 1003, 999), NEAR_PEAK),
    "1024 cubed, B transposed": (replace(cube(1024), transposed=True), NEAR_PEAK),
    "128x3072x768": (Product(128, 3072, 768), AHEAD),
    "197x768x3072": (Product(197, 768, 3072), AHEAD),
    "12 of 128x128x64": (Product(128, 128, 64, batch=(12,)), AHEAD),
    "1x4096x4096": (Product(1, 4096, 4096, streams=True), AT_BANDWIDTH),
    "8x4096x4096": (Product(8, 4096, 4096, streams=True), AT_BANDWIDTH),
}
MATVEC = Product(1, 4096, 4096, transposed=True, streams=True)
INT8_FLOOR = unless_cpu_has({"amx_int8"}, 1.3)
BF16_DOTS = {"amx_bf16", "avx512_bf16"}

ROWS = [
    *(
        Row(f"f32 {name}", product.contest, 0.9, goal, "f32")
        for name, (product, goal) in FLOAT32.items()
    ),
    Row("f64 1024 cubed", replace(cube(1024), a=f64, b=f64, out=f64).contest, 0.9, Goal(1.1)),
    Row(
        "i8 x i8 1024 cubed", replace(cube(1024), a=i8, b=i8, out=i32).contest, INT8_FLOOR, Goal(2)
    ),
    Row(
        "u8 x i8 1024 cubed", replace(cube(1024), a=u8, b=i8, out=i32).contest, INT8_FLOOR, Goal(2)
    ),
    Row(
        "bf16 to f32 512 cubed",
        replace(cube(512), a=bf16, b=bf16).contest,
        1.0 if machine.has_fast_bfloat16_dots() else unless_cpu_has(BF16_DOTS, 1.0),
        Goal(1.4),
    ),
    Row(
        "f16 to f32 512 cubed",
        replace(cube(512), a=f16, b=f16).contest,
        unless_cpu_has({"amx_fp16"}, 1.0),
        Goal(1.4),
    ),
    Row(
        "bf16 1x4096x4096, B transposed",
        replace(MATVEC, a=bf16, b=bf16, out=bf16).contest,
        unless_cpu_has(BF16_DOTS, 1.2),
        AT_BANDWIDTH,
    ),
    Row("f32 x i8 1x4096x4096, B transposed", replace(MATVEC, b=i8).contest, 4, AT_BANDWIDTH),
    Row("call 8x8x8, NumPy", partial(small_call, "NumPy"), 0.7, Goal(1.5)),
    Row("call 8x8x8, PyTorch", partial(small_call, "PyTorch"), 0.7, Goal(1.5)),
    Row("dynamic M, 197x768x3072", partial(dynamic, Product(197, 768, 3072), "m"), 0.9),
    Row("dynamic M, 4x768x768", partial(dynamic, Product(4, 768, 768), "m"), 0.9),
    Row("dynamic M, N and K, 512 cubed", partial(dynamic, cube(512), "mnk")),
]
