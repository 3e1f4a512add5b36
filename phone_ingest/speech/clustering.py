"""Groups voiceprints into speakers, without being told how many there are.

A print from a short stretch is noisy: it resembles its own speaker less than a long one does, by a
factor that its length predicts. Dividing that factor out gives a likeness near 1 for one speaker
and near 0.3 for two, for half a second or an hour of speech, so a single threshold serves.
"""

import io
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from phone_ingest.timeline import Floats

NOISE_SECONDS = 1.2  # the length at which a print is half voice and half noise
SAME_VOICE = 0.7  # nearer 1, since joining two people does more harm than splitting one
STRAY_SECONDS, STRAY_LIKENESS = 3.0, 0.5
BLOCK = 1_000  # prints compared at once, which keeps the cost linear in a recording's length


@dataclass(frozen=True)
class Prints:
    """Voiceprints that can be pooled by addition."""

    sums: Floats
    """One row each: unit vectors, weighted by their seconds and summed."""
    seconds: Floats

    @classmethod
    def of(cls, embeddings: Floats, seconds: Floats) -> Self:
        return cls(_unit(embeddings) * seconds[:, None], seconds)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        with np.load(io.BytesIO(data)) as arrays:
            return cls(arrays["sums"], arrays["seconds"])

    def to_bytes(self) -> bytes:
        np.savez(data := io.BytesIO(), sums=self.sums, seconds=self.seconds)
        return data.getvalue()

    def only(self, rows: Collection[int]) -> "Prints":
        """The others are blank, and keep their places."""
        is_kept = np.isin(np.arange(len(self)), list(rows))
        return Prints(self.sums * is_kept[:, None], self.seconds * is_kept)

    def __len__(self) -> int:
        return len(self.seconds)

    def __getitem__(self, rows: slice | np.ndarray) -> "Prints":
        return Prints(self.sums[rows], self.seconds[rows])

    def __add__(self, other: "Prints") -> "Prints":
        return Prints.stacked([self, other])

    @classmethod
    def stacked(cls, some: Sequence["Prints"]) -> Self:
        return cls(np.concatenate([part.sums for part in some]), np.concatenate([part.seconds for part in some]))

    def pooled(self) -> "Prints":
        return Prints(self.sums.sum(0, keepdims=True), self.seconds.sum(keepdims=True))

    def replacing(self, rows: list[int], others: "Prints") -> "Prints":
        """With `others` in these rows. Several for one row are pooled."""
        sums, seconds = self.sums.copy(), self.seconds.copy()
        sums[rows], seconds[rows] = 0, 0
        np.add.at(sums, rows, others.sums)
        np.add.at(seconds, rows, others.seconds)
        return Prints(sums, seconds)

    @property
    def directions(self) -> Floats:
        return _unit(self.sums)

    def likeness(self, other: "Prints") -> Floats:
        """For each pair, the cosine that endless speech would give."""
        return self.corrected() @ other.corrected().T

    def nearest_to(self, prints: "Prints") -> NDArray[np.intp]:
        """For each of `prints`, the row here that is most like it."""
        return np.concatenate([block.likeness(self).argmax(1) for block in prints.blocks()])

    def two_best_for(self, prints: "Prints") -> tuple[Floats, Floats]:
        """For each of `prints`, its highest likeness to a row here and the next, taken as no less than zero."""
        ranked = (np.sort(np.pad(block.likeness(self), ((0, 0), (2, 0)))) for block in prints.blocks())
        second, best = np.concatenate([likeness[:, -2:].copy() for likeness in ranked]).T
        return best, second

    def blocks(self) -> Iterator["Prints"]:
        return (self[start : start + BLOCK] for start in range(0, len(self), BLOCK))

    def corrected(self) -> Floats:
        """Vectors whose products are likenesses."""
        return self.directions / _reliability(self.seconds)[:, None]


def find_speakers(prints: Prints) -> Prints:
    """One pooled print for each speaker."""
    speakers = prints[:0]
    for block in prints.blocks():
        speakers = _merge(speakers + block)
    # A laugh or a shout gives an odd print, which is more likely a main speaker's than a newcomer's.
    small = np.flatnonzero(speakers.seconds <= STRAY_SECONDS)
    main = speakers[speakers.seconds > 2 * STRAY_SECONDS]
    strays = small[speakers[small].likeness(main).max(1, initial=0) >= STRAY_LIKENESS]
    return speakers[np.delete(np.arange(len(speakers)), strays)]


def _merge(prints: Prints) -> Prints:
    """Pool the closest pair that could be one voice, until there is none."""
    sums, seconds, directions = prints.sums.copy(), prints.seconds.copy(), prints.directions
    reliability = _reliability(seconds)
    # An upper bound on each row's best cosine; only the row at the top needs its true value.
    bound = np.full(len(prints), np.inf)
    while bound[row := int(bound.argmax())] > 0:
        cosines = directions @ directions[row]
        cosines[cosines < SAME_VOICE * reliability * reliability[row]] = cosines[row] = 0
        partner = int(cosines.argmax())
        bound[row] = cosines[partner]
        if bound[row] > 0 and bound[row] >= bound.max():
            sums[row] += sums[partner]
            seconds[row] += seconds[partner]
            directions[row], reliability[row], bound[row] = _unit(sums[row]), _reliability(seconds[row]), np.inf
            seconds[partner] = directions[partner] = bound[partner] = 0
    return Prints(sums, seconds)[seconds > 0]


def _reliability(seconds: Floats) -> Floats:
    return np.sqrt(seconds / (seconds + NOISE_SECONDS))


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9))
