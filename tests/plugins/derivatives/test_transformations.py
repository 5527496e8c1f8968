"""Each transformation of each kind of program, without a framework.

EINLOOM_TEST_ALL=1 also runs dynamic sizes and compositions for every case, and not just for some.
"""

import os

import pytest
from derivative_cases import CASES
from derivative_checks import check_batch, check_forward, check_reverse, program_for


def cases(*usual):
    return pytest.mark.parametrize("name", CASES if os.getenv("EINLOOM_TEST_ALL") else usual)


def build(name, dynamic=False):
    function, *operands = CASES[name]
    return program_for(function, operands, dynamic)


@pytest.mark.parametrize("name", CASES)
def test_reverse(name):
    check_reverse(*build(name))


@cases("reductions", "control_flow")
def test_forward(name):
    check_forward(*build(name))


@cases("rearrangements", "gathers", "control_flow")
def test_batch(name):
    check_batch(*build(name))


@cases("contractions")
def test_batch_of_the_last_argument(name):
    program, arguments = build(name)
    check_batch(program, arguments, (len(arguments) - 1,))


@cases("complex_products")
def test_conjugate_convention(name):
    check_reverse(*build(name), conjugate=True)


@cases("convolution", "rearrangements")
def test_dynamic_sizes(name):
    program, arguments = build(name, dynamic=True)
    shapes = [x.shape for x in arguments]
    assert program.result_shapes(shapes) == [y.shape for y in program(*arguments)]
    vjp, inputs = check_reverse(program, arguments)
    assert vjp.result_shapes([x.shape for x in inputs]) == [g.shape for g in vjp(*inputs)]
    check_batch(vjp, inputs, size=None)


@cases("affine_subscripts", "scans")
def test_second_order(name):
    vjp, inputs = check_reverse(*build(name))
    check_reverse(vjp, inputs)


@cases("min_plus")
def test_other_compositions(name):
    program, arguments = build(name)
    check_forward(*check_reverse(program, arguments))
    check_reverse(*check_forward(program, arguments))
    check_reverse(*check_batch(program, arguments))
