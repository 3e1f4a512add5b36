"""A linguist's timed transcript is trusted as it is: recognizers are weakest on what makes it valuable."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from phone_ingest.records import Passage, TextKind
from phone_ingest.speech.cutting import LONGEST, PADDING, SECOND, UNSURE, Unit
from phone_ingest.text.formats import Cue
from phone_ingest.text.normalize import is_unsure
from phone_ingest.timeline import RATE, Flags, runs

SLOPPY = 3  # frames by which neighbouring turns may overlap
LONGEST_JOIN = SECOND // 2  # a longer gap could hold something that was not transcribed


def fits(cues: Sequence[Cue], num_samples: int) -> bool:
    """Times that run past the recording are another recording's."""
    return all((cue.end_s or 0) <= num_samples / RATE + 0.9 for cue in cues)


def with_timed_cues(units: Sequence[Unit], cues: Sequence[Cue], frames: int) -> list[Unit]:
    """Each clear cue becomes a unit. The speech around it stays untranscribed."""
    timed = sorted(
        (
            (round(c.start_s * SECOND), round(c.end_s * SECOND), c)
            for c in cues
            if c.start_s is not None and c.end_s is not None
        ),
        key=lambda item: item[:2],
    )
    talkers, voice_at = np.zeros(frames + SECOND, np.int16), np.full(frames + SECOND, UNSURE)
    for unit in units:
        voice_at[unit.start : unit.end] = unit.voice
    voices: defaultdict[str | None, Counter[int]] = defaultdict(Counter)
    for start, end, cue in timed:
        talkers[max(0, start) : end] += 1
        voices[cue.speaker].update(voice_at[start:end][voice_at[start:end] >= 0].tolist())

    trusted: list[Unit] = []
    taken, starts = np.zeros(len(talkers), bool), [start for start, _, _ in timed]
    for (start, end, cue), following in zip(timed, [*starts[1:], 2 * frames], strict=False):
        is_clear = 0 <= start < min(end, frames) and (talkers[start:end] > 1).sum() <= 2 * SLOPPY
        if is_clear and end - start <= LONGEST and not is_unsure(cue.words):
            start = max(start, trusted[-1].end) if trusted else start
            voice = max(voices[cue.speaker], key=voices[cue.speaker].__getitem__, default=0)
            joins = following - end <= LONGEST_JOIN
            passage = Passage(text=cue.words, origin=TextKind.TRANSCRIPT, speaker=cue.speaker)
            trusted.append(
                Unit(start, max(start, min(end, frames)), voice, max(0, following - end) if joins else LONGEST, passage)
            )
            taken[start : following if joins else end] = True
        elif trusted:
            trusted[-1] = trusted[-1]._replace(pause_after=LONGEST)
    rest = (part for unit in units for part in _outside(unit, taken))
    return sorted([*trusted, *rest], key=lambda unit: unit[:2])


def _outside(unit: Unit, taken: Flags) -> Iterator[Unit]:
    """What the cues leave of a unit. Their edges are between words, so it may be cut there."""
    for first, last in runs(~taken[unit.start : unit.end]):
        start, end = unit.start + first, unit.start + last
        if end - start > 2 * PADDING or (start, end) == unit[:2]:
            is_cut_off = taken[end : end + 1 + max(0, min(unit.pause_after, LONGEST))].any()
            yield unit._replace(start=start, end=end, pause_after=LONGEST if is_cut_off else unit.pause_after)
