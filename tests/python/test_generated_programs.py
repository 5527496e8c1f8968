"""A slice of the programs in tests/fuzz/programs, and proof that their checks can find a fault."""

import contextlib
import ctypes
import re
import subprocess
import sys
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

import einloom as el
from einloom import _array
from tests.fuzz.programs.check import check, operand
from tests.fuzz.programs.generate import generate
from tests.fuzz.programs.memory import SIDES, Guarded, Layout
from tests.fuzz.programs.program import Input, Program
from tests.fuzz.programs.recipes import GROUPS
from tests.fuzz.programs.shrink import shrink
from tests.fuzz.programs.worker import Worker, report

RECIPES = {name: recipe for group in GROUPS.values() for name, recipe in group.items()}

NOT_GENERATED = {
    "Spec": "it makes no array; lowered programs are declared with it",
    "jit": "it makes no array; programs are traced with it",
    "linalg.contract": "its maps need an ir.Context; einsum builds the same generics",
    "linalg.div_unsigned": "it is floor_divide of unsigned types",
    "linalg.elementwise": "each of its kinds is another op here",
    "linalg.fill_rng_2d": "NumPy has no such generator",
    "linalg.round": "no array function rounds its ties away from zero; see test_named_ops.py",
    "linalg.rsqrt": "no array function has its accuracy; see test_accuracy.py",
    "linalg.select": "it is where",
}


@pytest.fixture(scope="module")
def worker():
    with contextlib.closing(Worker()) as shared:
        yield shared


@pytest.mark.parametrize("seed", range(100))
def test_program(seed, worker):
    program = generate(seed)
    verdict = worker(program)
    assert verdict.outcome != "failed", report(program, verdict, worker, attempts=40)


def test_every_function_is_generated():
    names = [*_array.__all__, "astype", "einsum", "matmul"]
    names += [f"linalg.{name}" for name in dir(el.linalg)]

    def is_generated(name):
        programs = (generate(seed, RECIPES[name], length=1) for seed in range(30))
        return name in RECIPES and any(f"xp.{name}(" in p.statements[0] for p in programs)

    assert {name for name in names if not is_generated(name)} == NOT_GENERATED.keys()


def test_a_seed_gives_one_program(run_python):
    script = "from tests.fuzz.programs.generate import generate; print([*map(generate, range(20))])"
    root = f"import sys; sys.path.append({str(Path(__file__).parents[2])!r}); "
    assert run_python(root + script, PYTHONHASHSEED=1) == str([*map(generate, range(20))])


@pytest.mark.parametrize("side", SIDES)
def test_any_layout_touches_its_guard(side):
    data = np.arange(24.0).reshape(2, 3, 4)
    for layout in Layout(), Layout((2, 0, 1), (-1, 2, -3), 5), Layout(misaligned=True):
        guarded = Guarded(data, side, layout, writable=True)
        edge = np.lib.array_utils.byte_bounds(guarded.array)[side == "end"]
        assert abs((edge + 8) % 4096 - 8) == layout.misaligned
        assert (guarded.array == data).all() and not guarded.has_stray_writes()
    ctypes.memset(edge - (side == "start"), 0, 1)
    assert guarded.has_stray_writes()


def test_a_sparse_operand_keeps_its_guarded_arrays():
    x = Input("x0", ((5,), (7,)), format="csr")
    tensor = operand(x, x.data(0, 0), "end")
    for array in (tensor.values, *tensor._pattern.arrays):
        assert np.lib.array_utils.byte_bounds(np.asarray(array))[1] % 4096 == 0


def with_overrun(offset, program):
    """Checks with an `el.negative` whose kernel reads one element beyond its operand."""
    negative = el.negative

    def overrun(x):
        bounds = np.lib.array_utils.byte_bounds(x)
        start = bounds[0] + min(offset, 0) * x.itemsize
        negative(np.ctypeslib.as_array((ctypes.c_float * (x.size + 1)).from_address(start)))
        return negative(x)

    with mock.patch.object(el, "negative", overrun):
        return check(program)


@pytest.mark.parametrize("offset", [-1, 1])
def test_a_read_past_either_edge_is_a_failure(offset):
    x = Input("x0", ((40,),))
    program = Program(7, (x,), ("v0 = xp.negative(x0)",), ("v0",), mode="eager")
    with contextlib.closing(Worker(partial(with_overrun, offset))) as worker:
        verdict = worker(program)
        assert report(program, verdict, worker, attempts=0).startswith("# Seed 7: crash: SIGSEGV")
        assert worker(program.changed(statements=("v0 = xp.abs(x0)",))).outcome == "exact"


def fails_with_a_wrong_maximum(program):
    """`maximum` gives the minimum, but only for arrays with more than 4 columns."""
    maximum = el.maximum

    def wrong(a, b):
        return el.minimum(a, b) if a.shape[-1] > 4 else maximum(a, b)

    with mock.patch.object(el, "maximum", wrong):
        try:
            check(program)
        except Exception as error:
            return bool(re.match("wrong (value|gradient)", str(error)))
    return False


LONG = Program(
    seed=0,
    inputs=(
        Input("x0", ((12,), (7,)), "float64", "real", layout=Layout((1, 0))),
        Input("x1", ((7,), (20,)), "float64", "real"),
    ),
    statements=(
        "v0 = xp.matmul(x0, x1)",
        "v1 = xp.tanh(v0)",
        "v2 = xp.maximum(v1, 0)",
        "v3 = xp.softmax(v2)",
        "v4 = xp.sum(xp.multiply(v3, v0))",
    ),
    results=("v4",),
    tiles="aarch64",
)


@pytest.mark.parametrize("varied", [(), ("x1",)], ids=["value", "gradient"])
def test_a_planted_fault_shows_through_rounding(varied, threads):
    program = LONG.changed(varied=varied)
    assert check(program) == "close"
    assert fails_with_a_wrong_maximum(program)


def test_a_planted_fault_shrinks_to_a_script(threads):
    small = shrink(LONG, fails_with_a_wrong_maximum)
    assert small.statements == ("v2 = xp.maximum(v1, 0)",) and not small.tiles
    assert small.inputs == (Input("v1", ((2,), (5,))),)
    planted = "import einloom as el; el.maximum = el.minimum\n" + small.script()
    root = Path(__file__).parents[2]
    done = subprocess.run([sys.executable, "-c", planted], cwd=root, capture_output=True, text=True)
    assert "Mismatch: wrong value: v2[" in done.stderr
