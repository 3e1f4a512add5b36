"""Marks by which the same audio is known again after re-encoding, trimming or a change of volume.

A mark is a hash of four successive peaks, by frequency, spacing and relative level, joined in one
integer to the frame of the first. There are about three a second, and a third of them survive a codec.
Two recordings share audio where many hashes agree at one distance in time.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from phone_ingest.audio.pcm import Pcm
from phone_ingest.audio.quality import STEP, spectrogram
from phone_ingest.timeline import Floats, Span, samples

Marks = NDArray[np.int64]
TIME_BITS = 23  # 24 hours of frames
LOWEST_BIN, BINS = 8, 112  # 250 to 3,750 Hz, which every codec keeps
PEAKS, NEARBY = 4, 5  # a peak is the loudest within this many frames: about one a syllable
HASHES = 2**39 - 7
_SMOOTHING = np.hanning(7)[1:-1].astype(np.float32)  # so that it matters little where frames begin
FILTER_BITS = 26
COMMON = 50  # times in one night's audio, beyond which a hash is a hum or a beep
LEAST_MARKS = 4
BLOCK = samples(20)
LONGEST_GAP, REACH = samples(15), samples(1.5)


class Shared(NamedTuple):
    """A stretch of a new recording, and how much later it is in the other."""

    new: str
    other: str
    span: Span
    shift: int

    def lines_up_with(self, other: "Shared") -> bool:
        return self[:2] == other[:2] and abs(self.shift - other.shift) <= 2 * STEP


def marks_of(power: Floats, start: int) -> Marks:
    """For a clip that begins at this sample of its recording."""
    band = sliding_window_view(power[:, LOWEST_BIN:][:, :BINS], len(_SMOOTHING), axis=0) @ _SMOOTHING
    level = band.max(1)
    is_peak = level == sliding_window_view(np.pad(level, NEARBY), 2 * NEARBY + 1).max(1)
    frames = np.flatnonzero(is_peak & (level > band.mean() / 2))
    count = max(0, len(frames) - PEAKS + 1)
    pitches, waits = band[frames].argmax(1), np.diff(frames) // 4
    rises = (np.diff(10 * np.log10(level[frames])) // 6).astype(np.int64)
    hashes = np.zeros(count, np.int64)
    for trait, width in ((pitches, PEAKS), (waits, PEAKS - 1), (rises, PEAKS - 1)):
        for offset in range(width):
            hashes = (hashes * 1_000_003 + trait[offset:][:count]) % HASHES
    return np.asarray(hashes << TIME_BITS | frames[:count] + start // STEP, np.int64)


def marks_of_whole(pcm: Pcm) -> Marks:
    """For a recording that has no clips."""
    starts = range(0, pcm.num_samples, BLOCK)
    return np.concatenate([marks_of(spectrogram(pcm.read(Span(start, start + BLOCK))), start) for start in starts])


def sample_of(mark: int) -> int:
    return mark % (1 << TIME_BITS) * STEP


def find_shared(new: Mapping[str, Marks], others: Iterable[tuple[str, Marks]]) -> Iterator[Shared]:
    """One pass over the others, which need not fit in memory."""
    names, marks = list(new), np.concatenate([np.zeros(0, np.int64), *new.values()])
    order = np.argsort(marks)
    owners, marks = np.repeat(np.arange(len(new)), [len(m) for m in new.values()])[order], marks[order]
    hashes, is_possible = marks >> TIME_BITS, np.zeros(2**FILTER_BITS, bool)
    is_possible[_slot(hashes)] = True
    for other, theirs in others:
        theirs = theirs[is_possible[_slot(theirs >> TIME_BITS)]]
        if len(theirs) < LEAST_MARKS:
            continue
        low, high = (np.searchsorted(hashes, theirs >> TIME_BITS, side) for side in ("left", "right"))
        counts = np.where(high - low <= COMMON, high - low, 0)
        hits = np.arange(counts.sum()) + np.repeat(low - np.cumsum(counts) + counts, counts)
        at, later = _frame(marks[hits]), _frame(np.repeat(theirs, counts)) - _frame(marks[hits])
        for owner, span, shift in _agreeing(owners[hits], at, later):
            if names[owner] != other:
                yield Shared(names[owner], other, span, shift)


def _agreeing(owners: Marks, at: Marks, later: Marks) -> Iterator[tuple[int, Span, int]]:
    """Runs of hits with one owner and one distance, give or take a frame."""
    lines = owners << TIME_BITS + 2 | later + 2**TIME_BITS
    order = np.argsort(lines)
    bounds = np.flatnonzero(abs(np.diff(lines[order], prepend=-9, append=-9)) > 1)
    for index in np.flatnonzero(np.diff(bounds) >= LEAST_MARKS):
        line = order[bounds[index] : bounds[index + 1]]
        times = np.unique(at[line]) * STEP
        for run in np.split(times, np.flatnonzero(np.diff(times) > LONGEST_GAP) + 1):
            if len(run) >= LEAST_MARKS:
                yield (
                    int(owners[line[0]]),
                    Span(int(run[0]) - REACH, int(run[-1]) + REACH),
                    int(np.median(later[line])) * STEP,
                )


def _slot(hashes: Marks) -> Marks:
    return np.asarray(hashes & 2**FILTER_BITS - 1)


def _frame(marks: Marks) -> Marks:
    return np.asarray(marks & 2**TIME_BITS - 1)
