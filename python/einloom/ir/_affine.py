"""Affine expressions and maps. An expression is a tree of tuples until a map takes it."""

from __future__ import annotations

import enum
import operator
from collections.abc import Iterable, Iterator
from typing import Any

from ._context import Context, Wrapper, expect, resolve_context

# MLIR's algorithms recurse over an expression, and visit a shared part each time.
_MAX_TERMS = 256
# More loops than any op has. MLIR allocates for each.
_MAX_INPUTS = 4096

Tree = tuple[Any, ...]


class _Kind(enum.IntEnum):
    """MLIR's AffineExprKind."""

    ADD = 0
    MUL = 1
    MOD = 2
    FLOOR_DIV = 3
    CEIL_DIV = 4
    CONSTANT = 5
    DIM = 6
    SYMBOL = 7


def _leaves(tree: Tree) -> Iterator[Tree]:
    if tree[0] >= _Kind.CONSTANT:
        yield tree
    else:
        yield from _leaves(tree[1])
        yield from _leaves(tree[2])


def _needed(tree: Tree, kind: _Kind) -> int:
    """How many dimensions or symbols a map must have to hold `tree`."""
    return max((leaf[1] + 1 for leaf in _leaves(tree) if leaf[0] == kind), default=0)


def _in_range(number: int, low: int, high: int, what: str) -> int:
    if not low <= operator.index(number) < high:
        raise ValueError(f"{what} is {number}, but must be from {low} to {high - 1}")
    return operator.index(number)


class AffineExpr:
    """An expression in dimensions, symbols and constants. It belongs to no context."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree

    @staticmethod
    def get_dim(position: int, context: Context | None = None) -> AffineExpr:
        return AffineExpr((_Kind.DIM, _in_range(position, 0, _MAX_INPUTS, "the position")))

    @staticmethod
    def get_symbol(position: int, context: Context | None = None) -> AffineExpr:
        return AffineExpr((_Kind.SYMBOL, _in_range(position, 0, _MAX_INPUTS, "the position")))

    @staticmethod
    def get_constant(value: int, context: Context | None = None) -> AffineExpr:
        return AffineExpr((_Kind.CONSTANT, _in_range(value, -(2**63), 2**63, "the constant")))

    @staticmethod
    def get_add(lhs: Term, rhs: Term) -> AffineExpr:
        return _combine(_Kind.ADD, lhs, rhs)

    @staticmethod
    def get_mul(lhs: Term, rhs: Term) -> AffineExpr:
        return _combine(_Kind.MUL, lhs, rhs)

    @staticmethod
    def get_mod(lhs: Term, rhs: Term) -> AffineExpr:
        return _combine(_Kind.MOD, lhs, rhs)

    @staticmethod
    def get_floor_div(lhs: Term, rhs: Term) -> AffineExpr:
        return _combine(_Kind.FLOOR_DIV, lhs, rhs)

    @staticmethod
    def get_ceil_div(lhs: Term, rhs: Term) -> AffineExpr:
        return _combine(_Kind.CEIL_DIV, lhs, rhs)

    def __add__(self, other: Term) -> AffineExpr:
        return _combine(_Kind.ADD, self, other)

    def __mul__(self, other: Term) -> AffineExpr:
        return _combine(_Kind.MUL, self, other)

    __radd__ = __add__
    __rmul__ = __mul__

    def __sub__(self, other: Term) -> AffineExpr:
        return self + other * -1

    def __rsub__(self, other: Term) -> AffineExpr:
        return self * -1 + other

    def __mod__(self, other: Term) -> AffineExpr:
        return _combine(_Kind.MOD, self, other)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, AffineExpr) and self._tree == other._tree

    def __hash__(self) -> int:
        return hash(self._tree)

    def __str__(self) -> str:
        counts = _needed(self._tree, _Kind.DIM), _needed(self._tree, _Kind.SYMBOL)
        holder = AffineMap.get(*counts, [self], Context.current or Context())
        return str(holder).partition(" -> ")[2][1:-1]

    def __repr__(self) -> str:
        return f"AffineExpr({self})"


Term = AffineExpr | int


def _combine(kind: _Kind, lhs: Term, rhs: Term) -> AffineExpr:
    left, right = (
        (term if isinstance(term, AffineExpr) else AffineExpr.get_constant(term))._tree
        for term in (lhs, rhs)
    )
    if kind == _Kind.MUL and _needed(left, _Kind.DIM) and _needed(right, _Kind.DIM):
        raise ValueError("a product of two dimensions is not affine")
    if kind > _Kind.MUL and not (
        right[0] == _Kind.SYMBOL or (right[0] == _Kind.CONSTANT and right[1] > 0)
    ):
        raise ValueError("a divisor must be a symbol or a positive constant")
    tree = (kind, left, right)
    if len(list(_leaves(tree))) > _MAX_TERMS:
        raise ValueError(f"an affine expression may have at most {_MAX_TERMS} terms")
    return AffineExpr(tree)


class AffineDimExpr:
    get = staticmethod(AffineExpr.get_dim)


class AffineSymbolExpr:
    get = staticmethod(AffineExpr.get_symbol)


class AffineConstantExpr:
    get = staticmethod(AffineExpr.get_constant)


class AffineMap(Wrapper):
    """A list of affine expressions over numbered dimensions and symbols."""

    @staticmethod
    def get(
        dim_count: int,
        symbol_count: int,
        exprs: Iterable[AffineExpr],
        context: Context | None = None,
    ) -> AffineMap:
        context = resolve_context(context)
        trees = [expect(expr, AffineExpr, f"result {i}")._tree for i, expr in enumerate(exprs)]
        for count, kind, what in (
            (dim_count, _Kind.DIM, "dim_count"),
            (symbol_count, _Kind.SYMBOL, "symbol_count"),
        ):
            needed = max((_needed(tree, kind) for tree in trees), default=0)
            _in_range(count, needed, _MAX_INPUTS + 1, what)
        return AffineMap._new(context, context._handle.affine_map(dim_count, symbol_count, trees))

    @staticmethod
    def get_identity(n_dims: int, context: Context | None = None) -> AffineMap:
        return AffineMap.get(n_dims, 0, map(AffineExpr.get_dim, range(n_dims)), context)

    @staticmethod
    def get_permutation(permutation: Iterable[int], context: Context | None = None) -> AffineMap:
        order = list(permutation)
        if sorted(order) != list(range(len(order))):
            raise ValueError(f"{order} is not a permutation")
        return AffineMap.get(len(order), 0, map(AffineExpr.get_dim, order), context)

    @property
    def n_dims(self) -> int:
        return int(self._handle.parts()[1])

    @property
    def n_symbols(self) -> int:
        return int(self._handle.parts()[2])

    @property
    def results(self) -> list[AffineExpr]:
        return [AffineExpr(tree) for tree in self._handle.parts()[3]]

    def __str__(self) -> str:
        return super().__str__().removeprefix("affine_map<").removesuffix(">")
