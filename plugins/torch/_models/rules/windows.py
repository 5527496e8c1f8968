"""The geometry of sliding windows, which convolution and pooling share, in any dimension."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

from einloom._trace import loops, sizes, views
from einloom._trace.sizes import Dim
from einloom._trace.terms import Number, Term
from einloom._trace.values import Traced
from einloom._trace.views import Cut

from .shapes import padded


class Window(NamedTuple):
    """Each field has an entry for each of a tensor's last axes."""

    taps: Sequence[Dim]
    stride: Sequence[Dim]
    padding: Sequence[Dim]
    dilation: Sequence[Dim]

    @classmethod
    def of(cls, rank: int, *fields: Sequence[Dim]) -> Self:
        """From arguments in which one entry may stand for all, and no stride for the taps."""
        return cls(*((list(field or fields[0]) * rank)[:rank] for field in fields))

    @property
    def rank(self) -> int:
        return len(self.taps)

    @property
    def spans(self) -> list[Dim]:
        """The distance from the first tap to the last."""
        return [(n - 1) * gap for n, gap in zip(self.taps, self.dilation, strict=True)]

    def subscripts(self, positions: Sequence[Term], taps: Sequence[Term]) -> list[Term]:
        """Where a tap of the window at `positions` lies in what `pad` gives."""
        parts = zip(positions, self.stride, taps, self.dilation, strict=True)
        return [position * stride + tap * gap for position, stride, tap, gap in parts]

    def pad(self, x: Traced, counts: Sequence[Dim], value: Any = 0) -> Any:
        """`x` with the border that `counts` windows need."""
        parts = zip(
            x.shape[-self.rank :], counts, self.stride, self.padding, self.spans, strict=True
        )
        widths = [
            (before, sizes.maximum((count - 1) * stride + span + 1 - before - size, before))
            for size, count, stride, before, span in parts
        ]
        return padded(x, widths, value)

    def transposed(self, y: Traced, lengths: Sequence[Dim]) -> tuple[Any, Self]:
        """A tensor and a window that give each of `lengths` the windows of `y` that cover it.

        The taps come in reverse order.
        """
        first = y.ndim - self.rank
        cuts = [Cut(0, size) for size in y.shape[:first]]
        cuts += [Cut(0, n, stride) for n, stride in zip(y.shape[first:], self.stride, strict=True)]
        shape = [(n - 1) * cut.step + 1 for n, cut in zip(y.shape, cuts, strict=True)]
        shape[:first] = y.shape[:first]
        spread = views.insert(loops.fill(shape, Number(0, y._dtype)), cuts, y)
        parts = zip(shape[first:], lengths, self.padding, self.spans, strict=True)
        widths = [(span - before, n + before - size) for size, n, before, span in parts]
        return padded(spread, widths), self._replace(
            stride=[1] * self.rank, padding=[0] * self.rank
        )
