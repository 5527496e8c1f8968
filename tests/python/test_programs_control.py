"""Loops, branches and calls around tensors: scf, cf and func."""

import numpy as np
import pytest
from arrays import small
from programs import check, function

import einloom as el

pytestmark = pytest.mark.usefixtures("lowering")

X, Y = small((6, 6), "int32"), np.arange(36, dtype="int32").reshape(6, 6)
CONSTANTS = "".join(f"%c{n} = arith.constant {n} : index\n" for n in (0, 1, 2, 6))


@pytest.mark.parametrize("n", [0, 5])
def test_for_that_swaps_its_tensors(n):
    a, b = X, Y
    for _ in range(n):
        a, b = b, b + a @ X
    check(
        CONSTANTS
        + """%a, %b = scf.for %i = %c0 to %n step %c1 iter_args(%p = %x, %q = %y) -> ($x, $x) {
               %next = linalg.matmul ins(%p, %x : $x, $x) outs(%q : $x) -> $x
               scf.yield %q, %next : $x, $x
             }""",
        {"a": a, "b": b},
        x=X,
        y=Y,
        n=n,
    )


def test_for_that_updates_elements():
    check(
        CONSTANTS
        + """%r = scf.for %i = %c1 to %c6 step %c1 iter_args(%t = %x) -> $x {
               %before = arith.subi %i, %c1 : index
               %a = tensor.extract %t[%before] : $x
               %b = tensor.extract %x[%i] : $x
               %sum = arith.addi %a, %b : i32
               %next = tensor.insert %sum into %t[%i] : $x
               scf.yield %next : $x
             }""",
        Y[1].cumsum(dtype="int32"),
        x=Y[1],
    )


def test_while_with_a_tensor_that_grows():
    check(
        CONSTANTS
        + """%start = tensor.cast %x : $x to !v
             %grown = scf.while (%t = %start) : (!v) -> !v {
               %size = tensor.dim %t, %c0 : !v
               %short = arith.cmpi slt, %size, %n : index
               scf.condition(%short) %t : !v
             } do {
             ^bb0(%t: !v):
               %twice = tensor.concat dim(0) %t, %t : (!v, !v) -> !v
               scf.yield %twice : !v
             }
             %r = tensor.cast %grown : !v to $r""",
        np.tile(Y[1], 8),
        prelude="!v = tensor<?xi32>",
        x=Y[1],
        n=40,
    )


def test_long_loop_frees_its_temporaries(run_python):
    script = """
        import resource, numpy as np, einloom as el
        f = el.compile('''!v = tensor<?xf32>
          func.func @f(%x: !v, %n: index) -> !v {
            %c0 = arith.constant 0 : index
            %c1 = arith.constant 1 : index
            %r:2 = scf.for %i = %c0 to %n step %c1 iter_args(%a = %x, %b = %x) -> (!v, !v) {
              %sum = arith.addf %b, %x : !v
              scf.yield %b, %sum : !v, !v
            }
            return %r#0 : !v
          }''')["f"]
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        print(f(np.ones(1 << 16, "float32"), 2000)[-1])
        print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before < 100_000)
    """
    assert run_python(script).split() == ["2000.0", "True"]


def test_long_loop_reads_sizes_without_growing_the_stack(run_python):
    script = """
        import numpy as np, einloom as el
        f = el.compile('''func.func @f(%x: tensor<?x?x?xf32>, %n: index) -> index {
            %c0 = arith.constant 0 : index
            %c1 = arith.constant 1 : index
            %c3 = arith.constant 3 : index
            %total = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %c0) -> index {
              %axis = arith.remui %i, %c3 : index
              %size = tensor.dim %x, %axis : tensor<?x?x?xf32>
              %next = arith.addi %sum, %size : index
              scf.yield %next : index
            }
            return %total : index
          }''')["f"]
        print(f(np.zeros((2, 3, 5), "float32"), 3_000_000))
    """
    assert run_python(script).split() == ["10000000"]


@pytest.mark.parametrize(("n", "switched"), [(2, Y), (5, X * Y), (-3, X)])
def test_if_and_index_switch(n, switched):
    check(
        CONSTANTS
        + """%is_two = arith.cmpi eq, %n, %c2 : index
             %picked = scf.if %is_two -> $x {
               %sum = linalg.add ins(%x, %y : $x, $x) outs(%x : $x) -> $x
               scf.yield %sum : $x
             } else {
               scf.yield %x : $x
             }
             %switched = scf.index_switch %n -> $x
             case 2 { scf.yield %y : $x }
             case 5 {
               %product = arith.muli %x, %y : $x
               scf.yield %product : $x
             }
             default { scf.yield %x : $x }""",
        {"picked": X + Y if n == 2 else X, "switched": switched},
        x=X,
        y=Y,
        n=n,
    )


def test_forall_over_tiles():
    a, b = small((256, 200)), small((200, 96))
    check(
        """%r = scf.forall (%i, %j) = (0, 0) to (256, 96) step (32, 48) shared_outs(%s = %o) -> $o {
             %rows = tensor.extract_slice %a[%i, 0] [32, 200] [1, 1] : $a to tensor<32x200xf32>
             %cols = tensor.extract_slice %b[0, %j] [200, 48] [1, 1] : $b to tensor<200x48xf32>
             %init = tensor.extract_slice %s[%i, %j] [32, 48] [1, 1] : $o to !tile
             %tile = linalg.matmul ins(%rows, %cols : tensor<32x200xf32>, tensor<200x48xf32>)
                 outs(%init : !tile) -> !tile
             scf.forall.in_parallel {
               tensor.parallel_insert_slice %tile into %s[%i, %j] [32, 48] [1, 1] : !tile into $o
             }
           }""",
        a @ b + 1,
        prelude="!tile = tensor<32x48xf32>",
        a=a,
        b=b,
        o=np.ones((256, 96), "float32"),
    )


def test_parallel_with_a_reduction():
    check(
        CONSTANTS
        + """%zero = arith.constant 0 : i32
             %r = scf.parallel (%i, %j) = (%c0, %c0) to (%c6, %c6) step (%c1, %c2)
                 init (%zero) -> i32 {
               %e = tensor.extract %y[%i, %j] : $y
               scf.reduce(%e : i32) {
               ^bb0(%p: i32, %q: i32):
                 %sum = arith.addi %p, %q : i32
                 scf.reduce.return %sum : i32
               }
             }""",
        Y[:, ::2].sum(dtype="int32"),
        y=Y,
    )


LOOP_OF_BLOCKS = """
      cf.br ^head(%c0, %x : index, $x)
    ^head(%i: index, %t: $x):
      %more = arith.cmpi slt, %i, %n : index
      cf.cond_br %more, ^body, ^exit
    ^body:
      %sum = linalg.add ins(%t, %x : $x, $x) outs(%t : $x) -> $x
      %j = arith.addi %i, %c1 : index
      cf.br ^head(%j, %sum : index, $x)
    ^exit:"""


def test_loop_of_blocks():
    body = CONSTANTS + LOOP_OF_BLOCKS + "%r = arith.muli %t, %x : $x"
    check(body, 5 * Y * Y, x=Y, n=4)


def test_blocks_inside_execute_region():
    body = f"{CONSTANTS} %r = scf.execute_region -> $x {{ {LOOP_OF_BLOCKS} scf.yield %t : $x }}"
    check(body, 4 * Y, x=Y, n=3)


@pytest.mark.parametrize(("n", "expected"), [(1, Y), (7, X - Y), (8, X)])
def test_switch_with_several_returns(n, expected):
    check(
        """  cf.switch %n : i32, [default: ^last(%x : $x), 1: ^last(%y : $x), 7: ^early]
           ^early:
             %difference = arith.subi %x, %y : $x
             return %difference : $x
           ^last(%r: $x):""",
        expected,
        x=X,
        y=Y,
        n=np.int32(n),
    )


def test_assert_raises_its_own_words():
    body = 'cf.assert %ok, "100% {} wrong: %s"\n%r = arith.addi %x, %x : $x'
    guarded = el.compile(function("guarded", body, {"ok": np.True_, "x": X}, {"r": X}))["guarded"]
    with pytest.raises(ValueError, match=r"100% \{\} wrong: %s"):
        guarded(False, X)
    assert (guarded(True, X) == 2 * X).all()


def test_calls_do_not_write_to_their_arguments():
    check(
        """%d = tensor.cast %x : $x to !m
           %once = func.call @square(%d) : (!m) -> !m
           %f = func.constant @square : (!m) -> !m
           %twice = func.call_indirect %f(%once) : (!m) -> !m
           %sum = arith.addi %once, %twice : !m
           %r = tensor.cast %sum : !m to $r""",
        Y**2 + Y**4,
        prelude="""!m = tensor<?x?xi32>
            func.func @square(%x: !m) -> !m {
              %r = linalg.mul ins(%x, %x : !m, !m) outs(%x : !m) -> !m
              return %r : !m
            }""",
        x=Y,
    )


POWER = """
    !m = tensor<6x6xi32>
    func.func @power(%x: !m, %n: index) -> !m {
      %c1 = arith.constant 1 : index
      %done = arith.cmpi eq, %n, %c1 : index
      %r = scf.if %done -> !m {
        scf.yield %x : !m
      } else {
        %m = arith.subi %n, %c1 : index
        %rest = func.call @power(%x, %m) : (!m, index) -> !m
        %zero = arith.constant dense<0> : !m
        %product = linalg.matmul ins(%rest, %x : !m, !m) outs(%zero : !m) -> !m
        scf.yield %product : !m
      }
      return %r : !m
    }"""


def test_recursion():
    assert (el.compile(POWER)["power"](X, 5) == np.linalg.matrix_power(X, 5)).all()


def test_endless_recursion_is_an_error(run_python):
    script = f"""
        import numpy as np, einloom as el
        try:
            el.compile({POWER!r})["power"](np.ones((6, 6), "int32"), 0)
        except (ValueError, MemoryError):
            print("refused")
    """
    assert run_python(script) == "refused"
