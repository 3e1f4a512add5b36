"""One worker's share of one epoch, as a stream of checked samples."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from phone_ingest.errors import PhoneError
from phone_ingest.reader.fetching import Item
from phone_ingest.reader.plan import Run, runs_within, windows
from phone_ingest.reader.selection import Selection

_SHARDS, _WINDOWS, _SAMPLES, _REPEATS = range(4)


@dataclass(frozen=True)
class Lane:
    selection: Selection
    positions: range
    """In the epoch's order. Those past the last sample are padding."""
    seed: tuple[int, ...] | None = None
    """None keeps the stored order."""
    keeps_count: bool = False
    """Whether repeats take the place of what is withdrawn, because other ranks would wait."""

    def samples(self, skip: int = 0) -> Iterator[Item | None]:
        """One for each position after `skip`, with None where a sample is withdrawn and nothing replaces it."""
        repeats = self._repeats()
        for item in self._places(skip):
            yield item or (next(repeats) if self.keeps_count else None)

    def _places(self, skip: int) -> Iterator[Item | None]:
        runs = runs_within(self.selection.sizes, self.positions, self._rng(_SHARDS))
        planned, at = [], 0
        for window in windows(runs, self._rng(_WINDOWS, self.positions.start)):
            size = sum(run.size for run in window)
            if at + size > skip:
                planned.append((at, window))
            at += size
        for (start, _), items in zip(planned, self._ahead(window for _, window in planned), strict=True):
            if rng := self._rng(_SAMPLES, self.positions.start + start):
                items = [items[index] for index in rng.permutation(len(items))]
            yield from items[max(0, skip - start) :]
        yield from [None] * (len(self.positions) - max(at, skip))

    def _ahead(self, planned: Iterable[list[Run]]) -> Iterator[list[Item | None]]:
        """Each window is fetched while the one before it is used."""
        with ThreadPoolExecutor(1) as thread:
            fetching = (thread.submit(self._window, window) for window in planned)
            current = next(fetching, None)
            while current:
                items, current = current.result(), next(fetching, None)
                yield items

    def _window(self, window: list[Run]) -> list[Item | None]:
        return [item for run in window for item in self.selection.fetch(run)]

    def _repeats(self) -> Iterator[Item]:
        """Fetched one by one when they are needed, since a sample that was read earlier may be withdrawn by now."""
        rng, sizes = np.random.default_rng([*(self.seed or ()), _REPEATS, self.positions.start]), self.selection.sizes
        found = True
        while found:
            found = False
            for run in runs_within(sizes, range(sum(sizes)), rng):
                for at in range(run.start, run.stop):
                    if item := self.selection.fetch(Run(run.part, at, at + 1))[0]:
                        found = True
                        yield item | {"repeat": True}
        raise PhoneError("every selected sample has been withdrawn")

    def _rng(self, purpose: int, position: int = 0) -> np.random.Generator | None:
        return None if self.seed is None else np.random.default_rng([*self.seed, purpose, position])
