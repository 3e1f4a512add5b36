"""A linguist's timed transcript is trusted as it is: recognizers are weakest on what makes it valuable."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from phone_ingest.errors import PhoneError
from phone_ingest.records import Passage, TextKind
from phone_ingest.speech.cutting import LONGEST, PADDING, SECOND, UNSURE, Unit
from phone_ingest.text.formats import Cue
from phone_ingest.text.normalize import UNINTELLIGIBLE

SLOPPY = 3  # frames by which neighbouring turns may overlap
LONGEST_JOIN = SECOND // 2  # a longer gap could hold something that was not transcribed


def with_timed_cues(units: Sequence[Unit], cues: Sequence[Cue], frames: int) -> list[Unit]:
    """Each clear cue becomes a unit, in place of those that it touches. Other speech stays untranscribed."""
    timed = sorted(
        (
            (round(c.start_s * SECOND), round(c.end_s * SECOND), c)
            for c in cues
            if c.start_s is not None and c.end_s is not None
        ),
        key=lambda item: item[:2],
    )
    if timed and (last := max(end for _, end, _ in timed)) > frames + SECOND:
        raise PhoneError(f"it runs to {last / SECOND:.0f} s, and the recording only to {frames / SECOND:.0f} s")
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
        if is_clear and end - start <= LONGEST and UNINTELLIGIBLE not in cue.words:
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
    # What is left of a unit that a cue touches would begin or end within a word.
    rest = (_outside(unit, taken) for unit in units)
    return sorted([*trusted, *filter(None, rest)], key=lambda unit: unit[:2])


def _outside(unit: Unit, taken: np.ndarray) -> Unit | None:
    free = np.flatnonzero(~taken[unit.start : unit.end])
    if len(free) < unit.end - unit.start - PADDING or not len(free) or free[-1] - free[0] >= len(free):
        return None
    beyond = taken[unit.end : unit.end + max(0, min(unit.pause_after, LONGEST))].any()
    return unit._replace(
        start=unit.start + int(free[0]),
        end=unit.start + int(free[-1]) + 1,
        pause_after=LONGEST if beyond else unit.pause_after,
    )
