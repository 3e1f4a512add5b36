"""Time as every stage counts it: in samples of the 16 kHz mono recording."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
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


def merged(spans: Iterable[Span]) -> list[Span]:
    """
    >>> merged([Span(4, 6), Span(0, 2), Span(1, 3), Span(9, 9)])
    [Span(start=0, end=3), Span(start=4, end=6)]
    """
    found: list[Span] = []
    for start, end in sorted(span for span in spans if span.length > 0):
        if found and start <= found[-1].end:
            start, end = found[-1].start, max(end, found.pop().end)
        found.append(Span(start, end))
    return found


def outside(spans: Sequence[Span], whole: Span) -> list[Span]:
    """What merged spans leave of the whole."""
    edges = [whole.start, *(min(max(edge, whole.start), whole.end) for span in spans for edge in span), whole.end]
    return merged(map(Span, edges[::2], edges[1::2]))


def overlaps(spans: Sequence[Span], start: int, end: int) -> bool:
    """Whether any of these merged spans shares a sample with this one."""
    at = bisect_right(spans, start, key=lambda span: span.end)
    return at < len(spans) and spans[at].start < end
