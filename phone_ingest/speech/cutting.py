"""Cuts a recording into clips of one voice, and gives every other sample its reason.

Pauses divide the speech into units, which are never cut. A unit with more than one voice is left
out, but for its parts that a lull sets clear. Neighbouring units of one voice are joined into clips.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from phone_ingest.records import Dropped, Finding, Passage, Reason, Turn
from phone_ingest.speech.pauses import FRAME, Pauses, Sound, find_pauses, in_frames
from phone_ingest.speech.speakers import Diarization
from phone_ingest.timeline import RATE, Span, runs

SECOND = RATE // FRAME
SHORTEST, LONGEST = 1 * SECOND, 30 * SECOND
GUARD = 15  # frames kept clear of another voice, where no pause parts the two
PADDING = 8  # frames of the pause kept at each end of a clip
NOBODY, OVERLAP, UNSURE = -1, -2, -3
_REASONS = list(Reason)


@dataclass(frozen=True)
class Aim:
    """The clips wanted, in seconds."""

    shortest: float
    longest: float
    longest_pause: float
    limit: float = LONGEST / SECOND

    @classmethod
    def inter_pausal_units(cls, pause_s: float) -> "Aim":
        return cls(1, 30, pause_s - 1 / SECOND)


FOR_TRAINING = Aim(5, 20, 2)


class Unit(NamedTuple):
    """Speech from one pause to the next, in frames."""

    start: int
    end: int
    voice: int
    pause_after: int
    passage: Passage | None = None
    reason: Reason | None = None
    """Why it is to be left out."""
    findings: tuple[Finding, ...] = ()

    @property
    def span(self) -> Span:
        return Span(self.start * FRAME, self.end * FRAME)

    @property
    def kind(self) -> tuple[object, ...]:
        """What all the units of a clip have in common."""
        return self.voice, self.reason, self.findings, self.passage and (self.passage.origin, self.passage.speaker)


class Cutting:
    """Between its two steps, units may be given words or reasons, and be merged."""

    def __init__(self, diarization: Diarization, sound: Sound, num_samples: int) -> None:
        self._voices, self._num_samples = _voices(diarization, len(sound.voiced)), num_samples
        self.pauses = find_pauses(sound, diarization.turns)

    def units(self) -> list[Unit]:
        # The last frame may be partial, and would make a clip shorter than it counts.
        return _units(self._voices[: self._num_samples // FRAME], self.pauses)

    def finish(self, units: Sequence[Unit], aim: Aim) -> tuple[list[Turn], list[Dropped]]:
        """The clips and the dropped stretches, which together tile the recording."""
        fate = np.full(len(self._voices), _REASONS.index(Reason.NO_SPEECH), np.int8)
        for speech, reason in (
            (self._voices != NOBODY, Reason.NEAR_OTHER_VOICE),
            (self._voices == OVERLAP, Reason.OVERLAP),
            (self._voices == UNSURE, Reason.UNSURE_VOICE),
        ):
            fate[speech & ~self.pauses.pause] = _REASONS.index(reason)
        clips = []
        for joined in _joined(units, aim):
            if why_not := joined.reason or _wrong_length(joined):
                fate[joined.start : joined.end] = _REASONS.index(why_not)
            else:
                fate[joined.start : joined.end] = -1
                clips.append(Turn(*joined.span, joined.voice))
        dropped = (
            Dropped(start * FRAME, min(end * FRAME, self._num_samples), _REASONS[code])
            for code in np.unique(fate[fate >= 0])
            for start, end in runs(fate == code)
        )
        return clips, sorted(dropped)


def clips_of(units: Sequence[Unit], aim: Aim) -> list[Turn]:
    return [Turn(*joined.span, joined.voice) for joined in _joined(units, aim) if not _wrong_length(joined)]


def passages_of(clips: Sequence[Turn], units: Sequence[Unit]) -> Iterator[Passage | None]:
    """For each clip, the words of the units that it joins."""
    starts = [unit.span.start for unit in units]
    for clip in clips:
        parts = [u.passage for u in units[bisect_left(starts, clip.start) : bisect_left(starts, clip.end)] if u.passage]
        if not parts:
            yield None
            continue
        text, words = " ".join(part.text for part in parts), tuple(word for part in parts for word in part.words)
        score = round(sum((part.score or 0) * len(part.words) for part in parts) / len(words), 3) if words else None
        yield parts[0].model_copy(update={"text": text, "words": words, "score": score})


def _joined(units: Sequence[Unit], aim: Aim) -> Iterator[Unit]:
    for chain in _chains(units, aim):
        yield from (last._replace(start=first.start) for first, last in _best_joins(chain, aim))


def _wrong_length(unit: Unit) -> Reason | None:
    frames = unit.end - unit.start
    return Reason.TOO_SHORT if frames < SHORTEST else Reason.NO_PAUSE if frames > LONGEST else None


def _voices(diarization: Diarization, frames: int) -> NDArray[np.int32]:
    voices = np.full(frames, NOBODY, np.int32)
    for turn in diarization.turns:
        there = voices[in_frames(turn.start, turn.end)]
        there[:] = np.where((there == NOBODY) | (there == turn.voice), turn.voice, OVERLAP)
    for start, end in diarization.doubts:
        there = voices[in_frames(start, max(end, start + FRAME))]
        there[there >= 0] = UNSURE
    return voices


def _units(voices: NDArray[np.int32], pauses: Pauses) -> list[Unit]:
    """Each padded into the pauses around it. A unit that is not of one sure voice is `UNSURE`."""

    def only_voice(start: int, end: int) -> int:
        heard = voices[start:end]
        heard = heard[heard != NOBODY]
        return int(heard[0]) if len(heard) and heard.min() == heard.max() >= 0 else UNSURE

    found = []
    for start, end in runs(~pauses.pause[: len(voices)]):
        if (voice := only_voice(start, end)) != UNSURE:
            found.append((start, end, voice))
            continue
        for first, last in runs(~pauses.lull[start:end]):
            voice = only_voice(max(start, start + first - GUARD), min(end, start + last + GUARD))
            found.append((start + first, start + last, voice))

    units = []
    for index, (start, end, voice) in enumerate(found):
        earliest = (found[index - 1][1] + start) // 2 if index else 0
        following = found[index + 1][0] if index + 1 < len(found) else 2 * len(voices) - end
        padded = max(start - PADDING, earliest), min(end + PADDING, (end + following) // 2)
        # Another voice may be too faint for a unit of its own, and still lie in the pause.
        parted = only_voice(start, following) != voice
        units.append(Unit(*padded, voice, LONGEST if parted else following - end))
    return units


def _chains(units: Sequence[Unit], aim: Aim) -> Iterator[list[Unit]]:
    """Runs of units that a clip may join."""
    chain: list[Unit] = []
    for unit in units:
        if chain and (unit.kind != chain[-1].kind or chain[-1].pause_after > round(aim.longest_pause * SECOND)):
            yield chain
            chain = []
        if unit.voice != UNSURE:
            chain.append(unit)
    if chain:
        yield chain


def _best_joins(chain: Sequence[Unit], aim: Aim) -> list[tuple[Unit, Unit]]:
    """The first and last unit of each clip: near the lengths wanted, and cut in the longest pauses."""
    best = [(0.0, 0)]  # for the units before each index: their cost, and where their last clip begins
    for last, unit in enumerate(chain):
        cut_cost = 1 - min(unit.pause_after / SECOND, 1.5)
        options: list[tuple[float, int]] = []
        for first in range(last, -1, -1):
            frames = unit.end - chain[first].start
            if frames > aim.limit * SECOND and options:
                break
            options.append((best[first][0] + _length_cost(frames, aim) + cut_cost, first))
        best.append(min(options))
    joins, end = [], len(chain)
    while end:
        joins.append((chain[best[end][1]], chain[end - 1]))
        end = best[end][1]
    return joins[::-1]


def _length_cost(frames: int, aim: Aim) -> float:
    if frames < SHORTEST:
        return 100  # it would be lost
    miss = max(aim.shortest - frames / SECOND, frames / SECOND - aim.longest)
    return 2 + miss if miss > 0 else 0
