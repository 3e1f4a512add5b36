"""Who is active when, as the segmentation network hears it: phrases, with no identities yet."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise, permutations, starmap

import numpy as np

from phone_ingest.timeline import Flags, Floats, Span, runs

WINDOW = 160_000  # samples that the network takes at once
FRAME = 270  # samples between its outputs
FRAMES = 589  # outputs for one window
FIRST_FRAME = 360  # the sample where its first output begins

# The network's classes: nobody, one of three local speakers, or two of them.
_CLASSES = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0], [1, 0, 1], [0, 1, 1]], np.float32)
_MEANINGS = np.c_[_CLASSES, _CLASSES.sum(1) >= 1, _CLASSES.sum(1) >= 2].astype(np.float32)
_ORDERS = np.array(list(permutations(range(3))))
# A window knows least about its edges.
_TRUST = np.minimum(np.arange(1, FRAMES + 1), np.arange(FRAMES, 0, -1)).astype(np.float32)[:, None] ** 2

ACTIVE = 0.5
SURE_SPEECH, SURE_LANE = 0.9, 0.8
SMOOTHING = 31  # frames
DIP = 0.15  # a fall in activity this deep is a breath, where the speaker may change unnoticed
SECOND_VOICE = 0.3  # lower than ACTIVE, since overlap starts before the network is sure of it
SUSPECTED_VOICE = 0.4
LONGEST_PHRASE = 415  # frames, or 7 s: a longer one is divided, so that each part is checked
EDGE = 30  # frames
LINK_CONTEXT, LEAST_CONTEXT = 120, 45  # frames compared on each side of a gap


@dataclass(frozen=True, slots=True)
class Phrase:
    """One voice from one breath to the next."""

    span: Span
    solo: Span
    """Its longest stretch with no other voice, which may be empty."""
    lane: int
    """The network's local speaker. It tells neighbours apart and is no identity."""
    link: float
    """How sure the network is that the voice of the phrase before goes on here, from 0 to 1."""
    is_torn: bool
    """The network hesitates over its lane, so a change of lane here says little."""


def window_starts(num_samples: int, hop: int) -> list[int]:
    """The first frame of each window. The last window ends with the recording."""
    last = max(0, -((WINDOW - num_samples) // FRAME))
    return [*range(0, last, hop), last]


class Activity:
    """The network's windows, joined into three lanes that run through the recording."""

    def __init__(self, starts: list[int], log_probabilities: Iterable[Floats], num_samples: int) -> None:
        self._starts = starts
        self._windows = np.empty((len(starts), FRAMES, 3), np.float16)
        # For each frame: the three lanes, then the belief in any speech, and in two voices.
        joined = np.zeros((starts[-1] + FRAMES, 5), np.float32)
        trust = np.zeros((len(joined), 1), np.float32)
        for index, (start, output) in enumerate(zip(starts, log_probabilities, strict=True)):
            window, known, known_trust = np.exp(output) @ _MEANINGS, joined[start:][:FRAMES], trust[start:][:FRAMES]
            # Each window numbers its speakers anew: take the order that fits what is known.
            agreement = (known * np.minimum(known_trust, _TRUST)).T @ window
            self._windows[index] = window[:, :3] = window[:, _ORDERS[agreement[range(3), _ORDERS].sum(1).argmax()]]
            known_trust += _TRUST
            known += (window - known) * _TRUST / known_trust
        joined = joined[: max(0, (num_samples - FIRST_FRAME) // FRAME)]
        self._lanes, self._speech, self._overlap = joined[:, :3], joined[:, 3], joined[:, 4]

    def phrases(self) -> list[Phrase]:
        """In order of their start."""
        found = sorted(
            (frames, lane) for lane, active in enumerate(self._active()) for frames in self._breath_groups(lane, active)
        )
        phrases = []
        for (before, lane_before), (frames, lane) in pairwise([(Span(0, 0), -1), *found]):
            within = slice(*frames)
            first, last = max(runs(self._overlap[within] < SECOND_VOICE), key=lambda run: run.length, default=(0, 0))
            solo = Span(frames.start + first, frames.start + last)
            link = self._link(before, frames) if lane_before == lane else 0.0
            is_torn = self._lanes[within, lane].sum() < SURE_LANE * self._speech[within].sum()
            phrases.append(Phrase(_in_samples(frames), _in_samples(solo), lane, link, bool(is_torn)))
        return phrases

    def faint_speech(self) -> list[Span]:
        """Sound that passes for speech but never surely, as some music does."""
        heard = runs(self._speech > ACTIVE)
        return [_in_samples(run) for run in heard if self._speech[run.start : run.end].max() < SURE_SPEECH]

    def suspected_second_voices(self) -> list[Span]:
        """Where even one window, away from its edges, leans towards a second voice."""
        suspected = np.zeros(self._starts[-1] + FRAMES, bool)
        for start, window in zip(self._starts, self._windows, strict=True):
            suspected[start:][EDGE : FRAMES - EDGE] |= np.sort(window[EDGE:-EDGE])[:, 1] > SUSPECTED_VOICE
        return [_in_samples(frames) for frames in runs(suspected[: len(self._lanes)])]

    def _active(self) -> Iterator[Flags]:
        """Count the voices first: the network may be sure of speech, and waver between lanes."""
        voices = (self._speech > ACTIVE).astype(np.int8) + (self._overlap > ACTIVE)
        kernel = np.hanning(SMOOTHING).astype(np.float32)
        steady = np.stack(
            [np.convolve(np.pad(lane, SMOOTHING), kernel, "same")[SMOOTHING:-SMOOTHING] for lane in self._lanes.T]
        )
        return ((steady > lane).sum(0, np.int8) < voices for lane in steady)

    def _breath_groups(self, lane: int, active: Flags) -> Iterator[Span]:
        for start, end in runs(active):
            level = self._lanes[start:end, lane]
            depth = np.minimum(np.maximum.accumulate(level), np.maximum.accumulate(level[::-1])[::-1]) - level
            breaths = [start + dip.start + int(level[dip.start : dip.end].argmin()) for dip in runs(depth > DIP)]
            for first, last in pairwise([start, *breaths, end]):
                parts = -((first - last) // LONGEST_PHRASE)
                yield from starmap(Span, pairwise(first + (last - first) * n // parts for n in range(parts + 1)))

    def _link(self, before: Span, after: Span) -> float:
        """The lowest belief in one voice among the windows that see enough of both phrases."""
        beliefs = []
        for index in range(bisect_left(self._starts, after.start - FRAMES), bisect_left(self._starts, before.end)):
            start, window = self._starts[index], self._windows[index]
            tail = window[max(0, before.start - start) : before.end - start][-LINK_CONTEXT:]
            head = window[after.start - start : after.end - start][:LINK_CONTEXT]
            if len(tail) >= min(LEAST_CONTEXT, before.length) and len(head) >= min(LEAST_CONTEXT, after.length):
                ours, theirs = tail.sum(0, np.float32), head.sum(0, np.float32)
                beliefs.append(float(ours @ theirs / max(ours.sum() * theirs.sum(), 1e-6)))
        return min(beliefs, default=0.0)


def _in_samples(frames: Span) -> Span:
    return Span(FIRST_FRAME + frames.start * FRAME, FIRST_FRAME + frames.end * FRAME)
