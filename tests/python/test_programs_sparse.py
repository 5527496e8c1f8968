"""MLIR text with sparse encodings. Operands arrive dense and are converted inside."""

import itertools

import numpy as np
import pytest

import einloom as el

LEVELS = {
    "vector": "(i) -> (i : compressed)",
    "csr": "(i, j) -> (i : dense, j : compressed)",
    "csc": "(i, j) -> (j : dense, i : compressed)",
    "dcsr": "(i, j) -> (i : compressed, j : compressed)",
    "rows": "(i, j) -> (i : compressed, j : dense)",
    "coo": "(i, j) -> (i : compressed(nonunique), j : singleton)",
    "bsr": "(i, j) -> (i floordiv 2 : dense, j floordiv 3 : compressed, "
    "i mod 2 : dense, j mod 3 : dense)",
    "csf": "(i, j, k) -> (i : compressed, j : compressed, k : compressed)",
    "mixed": "(i, j, k) -> (k : compressed, i : dense, j : compressed)",
}
MATRICES = ["csr", "csc", "dcsr", "rows", "coo", "bsr"]
SIZES = {"i": 12, "j": 18, "k": 6, "l": 77}


def encoding(name):
    widths = ", posWidth = 32, crdWidth = 32" if name in ("csr", "coo", "csf") else ""
    return f"#sparse_tensor.encoding<{{map = {LEVELS[name]}{widths}}}>"


def tensor(letters, name=None, element="f32"):
    shape = "".join("?x" if letter in "il" else f"{SIZES[letter]}x" for letter in letters)
    if name == "bsr":
        shape = "".join(f"{SIZES[letter]}x" for letter in letters)
    return f"tensor<{shape}{element}{', ' + encoding(name) if name else ''}>"


def program(spec, formats, body, start=0.0):
    """One generic. Its body has %a, %b, ... and %out, and yields %r."""
    inputs, result = spec.split("->")
    inputs = inputs.split(",")
    *formats, result_format = formats
    loops = list(dict.fromkeys(result + "".join(inputs)))
    names = "abcd"[: len(inputs)]
    lines = []
    for name, letters, each in zip(names, inputs, formats, strict=True):
        op = "sparse_tensor.convert" if each else "tensor.cast"
        shaped = (
            tensor(letters, each).replace(f", {encoding(each)}", "") if each else tensor(letters)
        )
        lines.append(f"%{name}1 = tensor.cast %{name}0 : {tensor(letters)} to {shaped}")
        lines.append(f"%{name}2 = {op} %{name}1 : {shaped} to {tensor(letters, each)}")
    out = tensor(result, result_format)
    sizes = [f"%size_{letter}" for letter in result if letter in "il" and result_format != "bsr"]
    maps = ", ".join(
        f"affine_map<({', '.join(loops)}) -> ({', '.join(each)})>" for each in [*inputs, result]
    )
    kinds = ", ".join('"parallel"' if each in result else '"reduction"' for each in loops)
    back = "sparse_tensor.convert" if result_format else "tensor.cast"
    return f"""
    func.func @main({", ".join(f"%{n}0: {tensor(x)}" for n, x in zip(names, inputs, strict=True))},
                    %size_i: index, %size_l: index) -> {tensor(result)} {{
      {chr(10).join(lines)}
      %start = arith.constant {start} : f32
      %empty = tensor.empty({", ".join(sizes)}) : {out}
      %init = linalg.fill ins(%start : f32) outs(%empty : {out}) -> {out}
      %y = linalg.generic {{indexing_maps = [{maps}], iterator_types = [{kinds}]}}
          ins({", ".join(f"%{n}2" for n in names)} :
              {", ".join(map(tensor, inputs, formats))})
          outs(%init : {out}) {{
      ^bb0({", ".join(f"%{n}: f32" for n in names)}, %out: f32):
        {body}
        linalg.yield %r : f32
      }} -> {out}
      %dense = {back} %y : {out} to {tensor(result)}
      return %dense : {tensor(result)}
    }}"""


def run(spec, formats, body, start=0.0):
    rng = np.random.default_rng(len(spec))
    operands = []
    for letters, each in zip(spec.split("->")[0].split(","), formats, strict=False):
        x = rng.integers(-4, 5, [SIZES[letter] for letter in letters]).astype(np.float32)
        if each:
            x[rng.random(x.shape) < 0.7] = 0
            x[1:4] = 0
            x[5] = -2
        operands.append(x)
    main = el.compile(program(spec, formats, body, start))["main"]
    return main(*operands, SIZES["i"], SIZES["l"]), operands


def check_einsum(spec, *formats):
    body = "%p0 = arith.addf %a, %start : f32\n"
    count = spec.count(",")
    for n, name in enumerate("bcd"[:count]):
        body += f"%p{n + 1} = arith.mulf %p{n}, %{name} : f32\n"
    result, operands = run(spec, formats, body + f"%r = arith.addf %out, %p{count} : f32")
    np.testing.assert_array_equal(result, np.einsum(spec, *operands))


@pytest.mark.parametrize("matrix", MATRICES)
@pytest.mark.parametrize("spec", ["ij,j->i", "ij,i->j", "ij,jl->il", "ij,li->lj"])
def test_one_matrix(spec, matrix):
    check_einsum(spec, matrix, None, None)


@pytest.mark.parametrize(
    "case",
    [
        ("ij->", "csr", None),
        ("ij->ji", "coo", "csc"),
        ("ij->ij", "csr", "bsr"),
        ("ij->ij", None, "dcsr"),
        ("ij->i", "csr", "vector"),
        ("ij->j", "bsr", "vector"),
        ("jj->j", "csr", None),
        ("ij,j->i", "csr", "vector", "vector"),
        ("ij,il,jl->ij", "csr", None, None, "csr"),
        ("ij,il,lj->ij", "coo", None, None, None),
        ("ij,il,jl->i", "csr", None, None, None),
        ("ij,jl->il", "csr", None, "rows"),
        ("ij,ij->ij", "csr", "csc", "coo"),
        ("ij,ij->", "bsr", "dcsr", None),
        ("ij,jk->ik", "csr", "csr", "csr"),
        ("ij,jk->ik", "bsr", "coo", "csc"),
        ("ij,kj->ik", "csc", "csr", None),
        ("i,j->ij", "vector", "vector", "csr"),
        ("ijk,k->ij", "csf", None, None),
        ("ijk,k->ij", "csf", None, "dcsr"),
        ("ijk,jl->ilk", "mixed", None, "csf"),
        ("ijk,jl,kl->il", "csf", None, None, None),
        ("ijk,il,kl->jl", "csf", None, None, None),
        ("ijk,il,jl->kl", "mixed", None, None, None),
        ("ijk,jk,ij->i", "csf", "csr", "csc", None),
    ],
    ids=str,
)
def test_contractions(case):
    check_einsum(*case)


@pytest.mark.parametrize(
    "formats", [("csr", "csr", "csr"), ("coo", "bsr", "csc"), ("dcsr", "csc", None)], ids=str
)
def test_union(formats):
    result, (a, b) = run("ij,ij->ij", formats, "%r = arith.subf %a, %b : f32")
    np.testing.assert_array_equal(result, a - b)


@pytest.mark.parametrize(("matrix", "kept"), [*itertools.product(["csr", "bsr"], ["i", "j", ""])])
def test_a_maximum_sees_the_zeros(matrix, kept):
    result, (a,) = run(f"ij->{kept}", (matrix, None), "%r = arith.maximumf %out, %a : f32", -9.0)
    np.testing.assert_array_equal(result, a.max(axis={"i": 1, "j": 0, "": None}[kept]))


@pytest.mark.parametrize("other", ["i", "j"])
def test_a_sum_that_is_not_zero_off_the_pattern(other):
    body = "%d = arith.subf %a, %b : f32\n%s = arith.mulf %d, %d : f32\n"
    result, (a, b) = run(
        f"ij,{other}->i", ("coo", None, None), body + "%r = arith.addf %out, %s : f32"
    )
    np.testing.assert_array_equal(result, ((a - (b[:, None] if other == "i" else b)) ** 2).sum(1))


def test_unary():
    body = """%r = sparse_tensor.unary %a : f32 to f32
      present = { ^bb0(%x: f32): %e = math.absf %x : f32
                  sparse_tensor.yield %e : f32 }
      absent = { %c = arith.constant -1.0 : f32
                 sparse_tensor.yield %c : f32 }"""
    result, (a,) = run("ij->ij", ("csr", "csr"), body)
    np.testing.assert_array_equal(result, np.where(a != 0, abs(a), -1))


def test_binary():
    body = """%r = sparse_tensor.binary %a, %b : f32, f32 to f32
      overlap = { ^bb0(%x: f32, %z: f32): %m = arith.minimumf %x, %z : f32
                  sparse_tensor.yield %m : f32 }
      left = identity
      right = {}"""
    result, (a, b) = run("ij,ij->ij", ("csr", "csc", "csr"), body)
    np.testing.assert_array_equal(result, np.where((a != 0) & (b != 0), np.minimum(a, b), a))


def test_reduce_takes_only_stored_entries():
    body = """%one = arith.constant 1.0 : f32
      %r = sparse_tensor.reduce %out, %a, %one : f32 {
      ^bb0(%x: f32, %z: f32): %m = arith.mulf %x, %z : f32
        sparse_tensor.yield %m : f32 }"""
    result, (a,) = run("ij->i", ("csr", None), body, 1.0)
    np.testing.assert_array_equal(result, np.where(a != 0, a, 1).prod(1))


def test_a_constant_too_large_to_densify():
    sparse = f"tensor<100000x100000xf32, {encoding('csr')}>"
    main = el.compile(f"""
    func.func @main(%x: tensor<100000xf32>) -> tensor<100000xf32> {{
      %c = arith.constant sparse<[[7, 3], [0, 99999], [7, 1]], [2.0, 3.0, 5.0]>
          : tensor<100000x100000xf32>
      %a = sparse_tensor.convert %c : tensor<100000x100000xf32> to {sparse}
      %y = linalg.matvec ins(%a, %x : {sparse}, tensor<100000xf32>)
          outs(%x : tensor<100000xf32>) -> tensor<100000xf32>
      return %y : tensor<100000xf32>
    }}""")["main"]
    x = np.arange(100000, dtype=np.float32)
    expected = x.copy()
    expected[[0, 7]] += [3 * 99999, 2 * 3 + 5]
    np.testing.assert_array_equal(main(x), expected)


def test_what_cannot_take_a_sparse_tensor_says_so():
    sparse = tensor("jk", "csr")
    with pytest.raises(el.CompileError, match=r"tensor\.extract_slice.*convert it to a dense"):
        el.compile(f"""
        func.func @main(%a: {sparse}) -> tensor<2x2xf32> {{
          %y = tensor.extract_slice %a[0, 0] [2, 2] [1, 1] : {sparse} to tensor<2x2xf32>
          return %y : tensor<2x2xf32>
        }}""")


def test_a_conversion_casts_the_elements():
    wide, narrow = tensor("ij", "csr", "f64"), tensor("ij", "coo", "i16")
    main = el.compile(f"""
    func.func @main(%x: {tensor("ij")}) -> {tensor("ij")} {{
      %a = sparse_tensor.convert %x : {tensor("ij")} to {wide}
      %b = sparse_tensor.convert %a : {wide} to {narrow}
      %y = sparse_tensor.convert %b : {narrow} to {tensor("ij")}
      return %y : {tensor("ij")}
    }}""")["main"]
    x = np.eye(3, SIZES["j"], dtype=np.float32) * -2.5
    np.testing.assert_array_equal(main(x), np.trunc(x))


# The square of this is more than any machine could allocate.
VAST = 1_000_000


def vast(*shape, format="csr"):
    coords = np.repeat([[0], [1], [5]], len(shape), axis=1)
    return el.sparse.from_coo(coords, np.float32([2, -3, 4]), shape, format=format)


def test_a_diagonal_needs_no_dense_matrix():
    assert el.einsum("ii->i", vast(VAST, VAST))[:7].tolist() == [2, -3, 0, 0, 0, 4, 0]


def test_a_dense_function_with_two_readers_is_never_stored():
    @el.jit
    def margins(a):
        shifted = a + 1
        return el.sum(shifted, axis=0), el.max(shifted, axis=1)

    sums, maxima = margins(vast(VAST, VAST))
    assert (sums[:3] - VAST).tolist() == [2, -3, 0]
    assert maxima[:3].tolist() == [3, 1, 1]


def test_several_products_are_computed_only_at_the_entries():
    p = np.arange(2 * VAST, dtype=np.float32).reshape(VAST, 2) % 7
    q = p[::-1].copy()
    result = el.jit(lambda a, p, q: a * (p @ q.T + q @ q.T - p @ p.T))(vast(VAST, VAST), p, q)
    expected = (p * q + q * q - p * p).sum(1)[[0, 1, 5]] * [2, -3, 4]
    np.testing.assert_array_equal(result.values, expected)


def test_a_list_of_coordinates_needs_no_memory_for_its_rows():
    t = vast(VAST**2, VAST, 6, format="coo")
    result = el.einsum("ijk,k->ij", t, np.arange(6, dtype=np.float32), out_format="coo")
    assert result.values.tolist() == [0, -3, 20]


@pytest.mark.parametrize("hides_zeros", [False, True])
def test_a_maximum_into_a_sparse_target_starts_at_zero(hides_zeros):
    @el.jit
    def peaks(t):
        i, j, k = el.indices(3)
        term = el.where(t[i, j, k] != 0, t[i, j, k], -np.inf) if hides_zeros else t[i, j, k]
        y = el.zeros(t.shape[:2], dtype=t.dtype, format="csr")
        y[i, j] = el.maximum(y[i, j], term)
        return y

    assert peaks(vast(VAST, VAST, 6, format="csf")).values.tolist() == [2, 0, 4]
