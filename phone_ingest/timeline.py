"""Time as every stage counts it: in samples of the 16 kHz mono recording."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

RATE = 16_000

Floats = NDArray[np.float32]
Flags = NDArray[np.bool_]


class Span(NamedTuple):
    """The samples from `start` up to, and not including, `end`."""

    start: int
    end: int

    @property
    def length(self) -> int:
        return self.end - self.start


def samples(seconds: float) -> int:
    return round(seconds * RATE)


def runs(flags: Flags) -> list[Span]:
    """The stretches where `flags` holds, in its own indices.

    >>> runs(np.array([True, True, False, True]))
    [Span(start=0, end=2), Span(start=3, end=4)]
    """
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return [Span(start, end) for start, end in edges.reshape(-1, 2).tolist()]
