"""What a group has to say about each of its rows."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

# One whole call, which allocates its result and waits for it.
Call = Callable[[], Any]


@dataclass(frozen=True)
class Work:
    """The least that a row has to do, from which its limit follows."""

    operations: float = 0
    streamed_bytes: int = 0
    arithmetic: str | None = "f32 FMA"  # one of `machine.ARITHMETIC`, or None if no peak is known


@dataclass(frozen=True)
class Goal:
    """Reaching either one meets it."""

    ratio: float | None = None
    share: float | None = None  # of the limit

    def __str__(self) -> str:
        both = self.ratio and f"{self.ratio:g}", self.share and f"{self.share:.0%}"
        return " or ".join(text for text in both if text)


@dataclass(frozen=True)
class Contest:
    einloom: Call
    # Each peer is set up on demand, since importing and compiling take long.
    peers: Mapping[str, Callable[[], Call]]
    expected: Callable[[], NDArray[Any]]
    # The error allowed, as a share of the largest expected value.
    tolerance: float
    work: Work = Work()
    # Whether the call may take no more than its result and a fixed amount a thread.
    bounded_memory: bool = True
    # Turns any contestant's result into an array like `expected`, if it is not one.
    summarise: Callable[[Any], Any] = lambda result: result
    # The peak bytes of a whole process, for "Einloom" and for peers that it must not pass.
    process_memory: Callable[[], Mapping[str, int]] = dict
    # Gives the seconds of a contestant's last call, if each is made only once, to be checked.
    seconds_of: Callable[[str], float] | None = None


@dataclass(frozen=True)
class Row:
    name: str
    # A group's is pickled, so it cannot be a lambda.
    contest: Callable[[], Contest]
    floor: float | None = None
    goal: Goal | None = None
    # Rows with the same series get a geometric mean.
    series: str | None = None
    series_floor: float | None = None  # for that mean
    # Floors against single peers, by name, beside the one against the fastest.
    peer_floors: Mapping[str, float] = field(default_factory=dict)
