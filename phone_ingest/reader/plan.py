"""Who reads what in an epoch, and in which order. It is arithmetic on counts, so nobody has to ask anybody.

The shards are laid end to end in the epoch's order, and cut into equal shares wherever the cuts fall. So neither the
number of shards nor their sizes matter.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

WINDOW = 256  # samples that are fetched and shuffled together
INTERLEAVED = 4  # shards that they come from


class Run(NamedTuple):
    """Neighbours among the selected samples of one shard."""

    part: int
    start: int
    stop: int

    @property
    def size(self) -> int:
        return self.stop - self.start


def share(total: int, index: int, among: int) -> range:
    """Larger shares come first, so that a loader that takes from its workers in turn does so to the end.

    >>> [share(8, index, 3) for index in range(3)]
    [range(0, 3), range(3, 6), range(6, 8)]
    """
    size, larger = divmod(total, among)
    start = index * size + min(index, larger)
    return range(start, start + size + (index < larger))


def runs_within(sizes: Sequence[int], positions: range, rng: np.random.Generator | None) -> list[Run]:
    """Every reader of an epoch must bring the same `rng`. None keeps the stored order."""
    line = [Run(part, 0, size) for part, size in enumerate(sizes)]
    if rng and line:
        first, *others = (line[part] for part in rng.permutation(len(line)))
        # The line starts anywhere, or the few samples that are left over would always be a shard's last.
        cut = int(rng.integers(first.stop))
        line = [first._replace(start=cut), *others, first._replace(stop=cut)]
    runs, at = [], 0
    for run in line:
        start, stop = max(positions.start - at, 0), min(positions.stop - at, run.size)
        if start < stop:
            runs.append(Run(run.part, run.start + start, run.start + stop))
        at += run.size
    return runs


def windows(runs: Sequence[Run], rng: np.random.Generator | None) -> Iterator[list[Run]]:
    """Groups of about `WINDOW` samples, each drawn from a few shards in proportion."""
    width = INTERLEAVED if rng else 1
    for first in range(0, len(runs), width):
        together = runs[first : first + width]
        count = math.ceil(sum(run.size for run in together) / WINDOW)
        for index in map(int, rng.permutation(count)) if rng else range(count):
            pieces = ((run, share(run.size, index, count)) for run in together)
            yield [Run(run.part, run.start + piece.start, run.start + piece.stop) for run, piece in pieces if piece]
