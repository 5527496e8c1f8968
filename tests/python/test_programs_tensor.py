"""Each op of the tensor dialect, constants, updates in place, and run-time checks."""

import mmap

import numpy as np
import pytest
from arrays import assert_same, small
from programs import check, function

import einloom as el

pytestmark = pytest.mark.usefixtures("lowering")

X = np.arange(24, dtype="float32").reshape(4, 6)


def test_sizes_and_casts():
    check(
        """%rank = tensor.rank %x : $x
           %size = tensor.dim %x, %axis : $x
           %mixed = tensor.cast %x : $x to tensor<4x?xf32>
           %same = tensor.cast %mixed : tensor<4x?xf32> to $same
           %bits = tensor.bitcast %x : $x to $bits""",
        {"rank": 2, "size": 6, "same": X, "bits": X.view("int32")},
        x=X,
        axis=1,
    )


def test_elements():
    changed = X.copy()
    changed[1, 3] = 19
    check(
        """%e = tensor.extract %x[%i, %j] : $x
           %changed = tensor.insert %e into %x[%j, %i] : $x
           %old = tensor.extract %x[%j, %i] : $x
           %listed = tensor.from_elements %e, %old : tensor<2xf32>
           %pair = tensor.cast %listed : tensor<2xf32> to $pair""",
        {"e": X[3, 1], "changed": changed, "pair": np.float32([19, 9])},
        x=X,
        i=3,
        j=1,
    )


@pytest.mark.parametrize("n", [0, 5])
def test_tensors_of_a_size_given_at_the_call(n):
    check(
        """%s = tensor.splat %v[%n] : tensor<?xf32>
           %e = tensor.empty(%n) : tensor<?xf32>
           %f = linalg.fill ins(%v : f32) outs(%e : tensor<?xf32>) -> tensor<?xf32>
           %g = tensor.generate %n {
           ^bb0(%i: index):
             %square = arith.muli %i, %i : index
             %element = arith.index_cast %square : index to i64
             tensor.yield %element : i64
           } : tensor<?xi64>
           %joined = tensor.concat dim(0) %s, %f : (tensor<?xf32>, tensor<?xf32>) -> $joined
           %squares = tensor.cast %g : tensor<?xi64> to $squares""",
        {"joined": np.full(2 * n, 1.5, "float32"), "squares": np.arange(n) ** 2},
        v=np.float32(1.5),
        n=n,
    )


@pytest.mark.parametrize("x", [X, np.asfortranarray(X), X[::-1]], ids=["C", "F", "reversed"])
def test_reshapes(x):
    check(
        """%flat = tensor.collapse_shape %x [[0, 1]] : $x into $flat
           %fixed = tensor.cast %flat : $flat to tensor<24xf32>
           %e = tensor.expand_shape %fixed [[0, 1, 2]] output_shape [2, 3, 4]
               : tensor<24xf32> into tensor<2x3x4xf32>
           %cube = tensor.cast %e : tensor<2x3x4xf32> to $cube
           %s = tensor.cast %shape : $shape to tensor<2xi64>
           %wide = tensor.reshape %x(%s) : ($x, tensor<2xi64>) -> $wide""",
        {"flat": x.reshape(24), "cube": x.reshape(2, 3, 4), "wide": x.reshape(3, 8)},
        x=x,
        shape=np.int64([3, 8]),
    )


def test_slices():
    moved = X.copy()
    moved[:2, :3] = X[1::2, 1::2]
    check(
        """%s = tensor.extract_slice %x[%i, 1] [2, %n] [2, 2] : $x to tensor<2x?xf32>
           %moved = tensor.insert_slice %s into %x[0, 0] [2, %n] [1, 1] : tensor<2x?xf32> into $x
           %c = tensor.extract_slice %x[0, %i] [4, 1] [1, 1] : $x to tensor<4xf32>
           %column = tensor.cast %c : tensor<4xf32> to $column""",
        {"moved": moved, "column": X[:, 1]},
        x=X,
        i=1,
        n=3,
    )


def test_slices_that_drop_one_size_of_1_and_keep_another():
    x = small((2, 1, 3)).transpose(1, 2, 0)  # the first and the last axis can have one stride
    y = x.copy()
    y[:, 1:, 0] = x[:, 1:, 1] ** 2
    check(
        """%a = tensor.extract_slice %x[0, 1, 1] [1, 2, 1] [3, 1, 1] : $x to tensor<1x2xf32>
           %b = tensor.extract_slice %x[0, 1, 0] [1, 2, 1] [1, 1, 1] : $x to tensor<1x2xf32>
           %c = linalg.square ins(%a : tensor<1x2xf32>) outs(%b : tensor<1x2xf32>)
                -> tensor<1x2xf32>
           %r = tensor.insert_slice %c into %x[0, 1, 0] [1, 2, 1] [3, 1, 1]
                : tensor<1x2xf32> into $x""",
        y,
        x=x,
    )

    @el.jit
    def scaled(x):
        y = el.asarray(x, copy=True)
        y[:, 1:, 0] += 10
        return y

    assert_same(scaled(x), x + np.float32([[0, 0], [10, 0], [10, 0]]))


def test_a_slice_of_a_reversed_argument():
    assert_same(el.jit(lambda x: x[1:, 2:] * 2)(X[::-1, ::-1]), X[::-1, ::-1][1:, 2:] * 2)


def test_collapsing_an_empty_axis_with_dynamic_ones():
    main = el.compile("""
        func.func @main(%x: tensor<?x0x?xf32>) -> tensor<?xf32> {
          %flat = tensor.collapse_shape %x [[0, 1, 2]] : tensor<?x0x?xf32> into tensor<?xf32>
          return %flat : tensor<?xf32>
        }""")["main"]
    assert main(np.zeros((2, 0, 3), "float32")).shape == (0,)


def test_a_slice_keeps_its_sizes_of_1_when_its_offset_turns_out_constant():
    x, at = small((1, 5, 1, 3)), np.array(2)

    @el.jit
    def move(x):
        y = el.asarray(x, copy=True)
        y[:, :, :, at] = x[:, :, :, at] + 10
        return y

    assert_same(move(x), x + np.float32([0, 0, 10]))


def test_pad_and_concat():
    check(
        """%constant = tensor.pad %x low[1, %n] high[0, 3] {
           ^bb0(%i: index, %j: index):
             tensor.yield %v : f32
           } : $x to $constant
           %computed = tensor.pad %x low[1, 0] high[0, 0] {
           ^bb0(%i: index, %j: index):
             %k = arith.index_cast %j : index to i32
             %f = arith.sitofp %k : i32 to f32
             tensor.yield %f : f32
           } : $x to $computed
           %joined = tensor.concat dim(1) %x, %x : ($x, $x) -> $joined""",
        {
            "constant": np.pad(X, [(1, 0), (2, 3)], constant_values=-1),
            "computed": np.vstack([X[0], X]),
            "joined": np.hstack([X, X]),
        },
        x=X,
        n=2,
        v=np.float32(-1),
    )


def test_gather_and_scatter():
    rows, scattered = np.int64([[3], [0]]), X.copy()
    scattered[[3, 0]] = -X[:2]
    check(
        """%g = tensor.gather %x[%rows] gather_dims([0]) : ($x, $rows) -> $g
           %p = tensor.gather %x[%points] gather_dims([0, 1]) : ($x, $points) -> $p
           %s = tensor.scatter %new into %x[%rows] scatter_dims([0]) unique
               : ($new, $x, $rows) -> $s""",
        {"g": X[[3, 0], None], "p": X[[1, 2], [5, 0]], "s": scattered},
        dynamic=False,
        x=X,
        rows=rows,
        points=np.int32([[1, 5], [2, 0]]),
        new=-X[:2],
    )


def test_constants_of_every_kind():
    check(
        """%floats = arith.constant dense<[[1.5, -2.0]]> : $floats
           %splat = arith.constant dense<7> : $splat
           %flags = arith.constant dense<[true, false, true]> : $flags
           %halves = arith.constant dense<[1.0, 0.5]> : $halves
           %pairs = arith.constant dense<[(1.0, 2.0)]> : $pairs
           %few = arith.constant sparse<[[0, 1]], [3.0]> : $few
           %scalar = arith.constant 2.5 : f64
           %blob = arith.constant dense_resource<blob> : $blob""",
        {
            "floats": np.float32([[1.5, -2]]),
            "splat": np.full((300, 300), 7, "int16"),
            "flags": np.bool_([1, 0, 1]),
            "halves": np.array([1, 0.5], "bfloat16"),
            "pairs": np.complex64([1 + 2j]),
            "few": np.float32([[0, 3], [0, 0]]),
            "scalar": np.float64(2.5),
            "blob": np.int32([1, 2]),
        },
        dynamic=False,
        prelude='{-# dialect_resources: {builtin: {blob: "0x040000000100000002000000"}} #-}',
    )


def test_constant_weights_stay_constant():
    x, w = small((37, 70)), small((70, 50))
    body = f"""%w = arith.constant dense<"0x{w.tobytes().hex()}"> : tensor<70x50xf32>
        %ones = arith.constant dense<1.0> : $r
        %r = linalg.matmul ins(%x, %w : $x, tensor<70x50xf32>) outs(%ones : $r) -> $r"""
    layer = el.compile(function("layer", body, {"x": x}, {"r": x @ w}))["layer"]
    for _ in range(2):
        assert_same(layer(x), x @ w + 1)


def test_results_never_share_memory():
    source = "func.func @f(%x: !t) -> (!t, !t) { return %x, %x : !t, !t }"
    first, second = el.compile("!t = tensor<?x?xf32>" + source)["f"](X)
    assert_same(first, X)
    assert_same(second, X)
    assert not np.shares_memory(first, second) and not np.shares_memory(first, X)


APPEND = """
    func.func @append(%cache: tensor<?x4xf32>, %row: tensor<4xf32>, %at: index) -> tensor<?x4xf32> {
      %r = tensor.insert_slice %row into %cache[%at, 0] [1, 4] [1, 1]
          : tensor<4xf32> into tensor<?x4xf32>
      return %r : tensor<?x4xf32>
    }"""


def test_update_writes_to_its_input_only_through_out():
    append, cache = el.compile(APPEND)["append"], X.reshape(6, 4).copy()
    expected = cache.copy()
    expected[2] = cache[5, ::-1]
    assert_same(append(cache, cache[5, ::-1], 2), expected)
    assert_same(cache, X.reshape(6, 4))
    with pytest.raises(IndexError):
        append(cache, cache[0], 6, out=cache)
    assert append(cache, cache[5, ::-1], 2, out=cache) is cache
    assert_same(cache, expected)


def test_update_in_place_touches_only_the_slice(tmp_path):
    append, path = el.compile(APPEND)["append"], tmp_path / "holes"
    with path.open("w+b") as file:
        file.truncate(1 << 26)
        with mmap.mmap(file.fileno(), 0) as memory:
            cache = np.frombuffer(memory, "float32").reshape(-1, 4)
            append(cache, X[1, :4], 1000, out=cache)
            assert cache[1000].tolist() == X[1, :4].tolist()
            del cache
    assert path.stat().st_blocks * 512 < 1 << 24


V = "tensor<?xf32>"
FAULTS = {
    "elementwise": (f"%r = arith.addf %x, %y : {V}", 0, ValueError),
    "linalg": (f"%r = linalg.add ins(%x, %x : {V}, {V}) outs(%y : {V}) -> {V}", 0, ValueError),
    "window": (f"%r = linalg.conv_1d ins(%x, %y : {V}, {V}) outs(%x : {V}) -> {V}", 0, ValueError),
    "cast": (
        f"""%c = tensor.cast %x : {V} to tensor<9xf32>
            %d = arith.negf %c : tensor<9xf32>
            %r = tensor.cast %d : tensor<9xf32> to {V}""",
        0,
        ValueError,
    ),
    "reshape": (
        f"""%s = tensor.from_elements %n : tensor<1xindex>
            %r = tensor.reshape %x(%s) : ({V}, tensor<1xindex>) -> {V}""",
        5,
        ValueError,
    ),
    "expand": (
        f"""%e = tensor.expand_shape %x [[0, 1]] output_shape [%n, 3] : {V} into tensor<?x3xf32>
            %r = tensor.extract_slice %e[0, 0] [%n, 1] [1, 1] : tensor<?x3xf32> to {V}""",
        5,
        ValueError,
    ),
    "negative size": (f"%r = tensor.splat %v[%n] : {V}", -1, ValueError),
    "huge size": (f"%r = tensor.splat %v[%n] : {V}", 2**62, MemoryError),
    "insert past the end": (f"%r = tensor.insert %v into %x[%n] : {V}", 4, IndexError),
    "extract before the start": (
        f"%e = tensor.extract %x[%n] : {V}\n%r = linalg.fill ins(%e : f32) outs(%x : {V}) -> {V}",
        -1,
        IndexError,
    ),
    "slice": (f"%r = tensor.extract_slice %x[1] [%n] [2] : {V} to {V}", 3, IndexError),
    "inserted size": (
        f"%r = tensor.insert_slice %y into %x[0] [%n] [1] : {V} into {V}",
        4,
        ValueError,
    ),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_run_time_checks(fault):
    body, n, error = FAULTS[fault]
    arguments = {"x": X[0, :4], "y": X[0, :3], "v": np.float32(1), "n": n}
    faulty = el.compile(function("faulty", body, arguments, {"r": X[0]}, dynamic=True))["faulty"]
    with pytest.raises((error, IndexError) if fault == "window" else error):
        faulty(*arguments.values())


def test_fault_in_a_parallel_loop_leaves_out_as_it_was():
    indices, out = np.zeros(10**6, "int64"), np.full(10**6, 7, "float32")
    body = """%r = linalg.map ins(%indices : $indices) outs(%o : $o) (%at: i64, %unused: f32) {
        %i = arith.index_cast %at : i64 to index
        %e = tensor.extract %table[%i] : $table
        linalg.yield %e : f32
    }"""
    arguments = {"table": X[1], "indices": indices, "o": out}
    take = el.compile(function("take", body, arguments, {"r": out}, dynamic=True))["take"]
    indices[-5] = 6
    with pytest.raises(IndexError, match="6"):
        take(X[1], indices, out.copy(), out=out)
    assert (out == 7).all()
