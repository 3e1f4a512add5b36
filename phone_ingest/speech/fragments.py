"""Makes units short enough to be randomized, and strips the audio by which their edges could be matched."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from phone_ingest.privacy import mixing
from phone_ingest.records import Passage, Reason
from phone_ingest.speech.cutting import PADDING, SECOND, SHORTEST, UNSURE, Aim, Unit
from phone_ingest.speech.pauses import FRAME, Pauses, Sound
from phone_ingest.timeline import Span, runs

LONGEST_FRAGMENT = mixing.LONGEST_FRAGMENT // FRAME
FRAGMENTS = Aim(3, LONGEST_FRAGMENT / SECOND, 1, limit=LONGEST_FRAGMENT / SECOND)
KEPT_PADDING, GUARD = 2, 3  # frames
NEAR = 6  # frames between a gap and the end of the word that it follows


def as_fragments(units: Sequence[Unit], sound: Sound, pauses: Pauses) -> list[Unit]:
    return [part for unit in units for part in _split(_trimmed(unit, pauses), sound, pauses)]


def _trimmed(unit: Unit, pauses: Pauses) -> Unit:
    speech = np.flatnonzero(~pauses.pause[unit.start : unit.end])
    if not len(speech):
        return unit
    before, after = np.clip([speech[0], unit.end - unit.start - 1 - speech[-1]], KEPT_PADDING, PADDING) - KEPT_PADDING
    return unit._replace(start=unit.start + int(before), end=unit.end - int(after))


def _split(unit: Unit, sound: Sound, pauses: Pauses) -> Iterator[Unit]:
    waiting = [unit]
    while waiting:
        unit = waiting.pop()
        if unit.end - unit.start <= LONGEST_FRAGMENT or unit.voice == UNSURE or unit.reason:
            # A trusted transcript's words were timed only in order to divide it.
            is_trusted = unit.passage and unit.passage.score is None
            yield (
                unit._replace(passage=unit.passage.model_copy(update={"words": ()}))
                if unit.passage and is_trusted
                else unit
            )
            continue
        gap, left, right = _between_words(unit, pauses) or (_quietest(unit, sound), None, None)
        waiting += [
            unit._replace(start=gap.end, passage=right),
            unit._replace(start=gap.start, end=gap.end, passage=None, reason=Reason.RANDOMIZED),
            unit._replace(end=gap.start, passage=left),
        ]


def _between_words(unit: Unit, pauses: Pauses) -> tuple[Span, Passage, Passage] | None:
    """The longest gap where it is sure which words are on which side, less its edges."""
    if not (passage := unit.passage) or len(passage.words) < 2:
        return None
    ends, options = np.array([word.end / FRAME for word in passage.words[:-1]]), []
    first = unit.start + SHORTEST
    for start, end in runs((pauses.pause | pauses.lull)[first : unit.end - SHORTEST]):
        gap = Span(first + start, first + end)
        near = np.flatnonzero((ends >= gap.start - NEAR) & (ends <= gap.end + NEAR)).tolist()
        # A mere lull may be inside a word, unless the text stops there too.
        if len(near) == 1 and (pauses.pause[slice(*gap)].any() or re.search(r"\W$", passage.words[near[0]].text)):
            options.append((gap.length, gap, near[0] + 1))
    if not options:
        return None
    _, gap, count = max(options)
    edge = min(KEPT_PADDING, (gap.length - 1) // 2)
    left, right = (
        passage.model_copy(update={"words": words, "text": " ".join(word.text for word in words)})
        for words in (passage.words[:count], passage.words[count:])
    )
    return Span(gap.start + edge, gap.end - edge), left, right


def _quietest(unit: Unit, sound: Sound) -> Span:
    """With guard audio on both sides. A word may be cut, so neither side keeps a transcript."""
    first, last = unit.start + SHORTEST, min(unit.end - SHORTEST, unit.start + LONGEST_FRAGMENT + 2 * GUARD)
    start = first + int(np.convolve(sound.decibels[first:last], np.ones(2 * GUARD), "valid").argmin())
    return Span(start, start + 2 * GUARD)
