"""For each fuzz target, the inputs that it starts from and words that it splices in.

The head of a target's source says how it reads an input.
"""

import gzip
import struct
from typing import NamedTuple


class Start(NamedTuple):
    seeds: list[bytes]
    words: list[bytes]


def _einsum(spec, *shapes):
    return spec.encode() + b";" + bytes(n for shape in shapes for n in (len(shape), *shape))


def _texts(*texts):
    plain = [text.encode() for text in texts]
    return [
        *plain,
        *(gzip.compress(text, level, mtime=0) for text in plain[:2] for level in (0, 9)),
    ]


def _module(*targets, constants=0):
    """Its size and its checksums are left for the target to put right."""
    code, description = b"code", b'{"functions": []}'
    start = 128 + 64 * len(targets)
    file = struct.pack("<8sII16x", b"\x89LOOM\r\n\x1a", 1, len(targets))
    file += struct.pack("<QQ8x", start + len(code) * len(targets), len(description))
    file += struct.pack("<QQ56x", 65536 if constants else 0, constants)
    for i, target in enumerate(targets):
        file += struct.pack("<IIQQ40x", *target, start + i * len(code), len(code))
    return file + code * len(targets) + description


def _sparse(shape, levels, *arrays, flags=0, layout=0):
    """A level is its kind and dimension, and perhaps its divisor and modulus."""
    numbers = [flags, layout, len(shape), *shape, len(levels)]
    numbers += [n for level in levels for n in (*level, 1, 0)[:4]]
    return bytes(numbers + [n for array in arrays for n in (len(array), *array)])


DYNAMIC, LARGEST = 255, 248  # as Numbers reads them
DENSE, COMPRESSED, REPEATING, SINGLETON = range(4)
CSR = [(DENSE, 0), (COMPRESSED, 1)]
COO = [(REPEATING, 0), (SINGLETON, 1)]
BSR = [(DENSE, 0, 2), (COMPRESSED, 1, 3), (DENSE, 0, 1, 2), (DENSE, 1, 1, 3)]
CSF = [(COMPRESSED, 2), (COMPRESSED, 0), (COMPRESSED, 1)]
BANNER = "%%MatrixMarket matrix "
NUMBER_WORDS = [
    *b"nan -nan(0x1) inf 1e999 1e-999 D+2 .5 -0 + j 65504 255 -128 2147483647 2147483648".split(),
    *b"4294967296 9223372036854775807 -9223372036854775808 18446744073709551615".split(),
    *(b"\r\n", b"\r", b"\t", b"\n%", b"\n#", b"\xef\xbb\xbf", b"\x1f\x8b\x08"),
]

TARGETS = {
    "einsum": Start(
        [
            _einsum("mk,kn->mn", (2, 3), (3, 4)),
            _einsum("...ik, ...kj", (5, 1, 2, 3), (4, 3, DYNAMIC)),
            _einsum("iij->ji", (2, 2, LARGEST)),
            _einsum("a...B,B,->...a", (1, 2, 3, 0), (1,), ()),
            _einsum("i,i,i", (1,), (DYNAMIC - 1,), (DYNAMIC - 2,)),
            _einsum("...,z", (1,) * 32, (2,)),
        ],
        [b"...", b"->", b",", b" ", b"\n", b";"],
    ),
    "module": Start(
        [_module(), _module((62, 0), (62, 1), (62, 11)), _module((183, 16), constants=8)],
        [struct.pack("<Q", n) for n in (128, 65536, 2**32 - 1, 2**63, 2**64 - 1)],
    ),
    "mtx": Start(
        _texts(
            BANNER + "coordinate real general\n% note\n3 4 3\n1 1 1.5\n3 4 -2e3\n1 1 nan\n",
            BANNER + "coordinate integer skew-symmetric\n3 3 2\n2 1 7\n3 2 -1\n",
            BANNER + "coordinate complex hermitian\r\n2 2 2\r\n1 1 1 0\r\n2 1 2 -3\r\n",
            BANNER + "coordinate pattern symmetric\n4 4 2\n2 1\n4 4",
            BANNER + "array real general\n2 2\n1\n0\n3\n4\n",
            BANNER + "array unsigned-integer symmetric\n2 2\n1\n2\n3\n",
            "%%MatrixMarket vector coordinate double general\n5000000000 1\n4999999999 2\n",
        ),
        [
            *b"matrix vector coordinate array real double integer unsigned-integer".split(),
            *b"complex pattern general symmetric skew-symmetric hermitian".split(),
            *NUMBER_WORDS,
        ],
    ),
    "tns": Start(
        _texts(
            "# plain\n1 2 1 5\n2 1 1 6.5\n1 2 1 -1\n",
            "2 2\n3 4\n1 2 5\n3 4 1\n",
            "1 1 1e+1-2e-1j\n1 2 3\n1 3 -4j\n",
            "1 1\n3\n2 5\n",
            "2 1.5\r7 inf\r",
            "3 0\n1 2 5000000000\n",
        ),
        NUMBER_WORDS,
    ),
    "sparse": Start(
        [
            _sparse((3, 4), CSR, (0, 2, 2, 3), (1, 3, 0)),
            _sparse((2, 4), CSR, (0, 3, 4, 4), (3, 1, 3, 4, 9), flags=5, layout=17),
            _sparse((3, 3), COO, (), (2, 0, 2, 3), (1, 1, 1, 3), flags=4, layout=4),
            _sparse((4, 6), BSR, (0, 2, 3), (1, 0, 1), layout=33),
            _sparse((2, 3, 4), CSF, (0, 2), (0, 3), (0, 1, 3), (1, 0, 1), (0, 1, 2, 3), (2, 0, 1)),
            _sparse((2, 2, 3), [*COO, (DENSE, 2)], (0, 2), (1, 0), (0, 1), layout=10),
            _sparse((LARGEST, LARGEST), COO, (), (5, 1), (LARGEST + 1, 2), layout=1),
        ],
        [bytes(level) for level in [(DENSE, 0, 1, 0), (COMPRESSED, 1, 1, 0), (SINGLETON, 2, 1, 0)]],
    ),
}
