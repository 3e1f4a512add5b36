"""Which words of a transcript may belong to each unit. For a search, so it errs on the side of too many."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from itertools import pairwise

from phone_ingest.text.formats import Cue
from phone_ingest.text.matching import Script
from phone_ingest.text.normalize import sound_of
from phone_ingest.timeline import Span, samples

WORDS_A_UNIT = 20  # more than this between two places is text that was skipped


def by_sound(script: Script, heard: Sequence[Sequence[str]]) -> list[list[str]]:
    """Words between two located units go to the units in between, or else to both."""
    places = script.locate(["".join(map(sound_of, words)) for words in heard])
    written = [script.words[slice(*place)] if place else [] for place in places]
    located = [(index, place) for index, place in enumerate(places) if place]
    ends = (-1, Span(0, 0)), (len(heard), Span(len(script.words), len(script.words)))
    for (first, before), (last, after) in pairwise([ends[0], *located, ends[1]]):
        if after.start - before.end > WORDS_A_UNIT * min(last - first, 3):
            continue
        between = script.words[before.end : after.start]
        if last - first > 1:
            written[first + 1 : last] = [list(between) for _ in range(first + 1, last)]
            continue
        if first >= 0:
            written[first] += between
        if last < len(heard):
            written[last] = between + written[last]
    return written


def by_time(cues: Iterable[Cue], spans: Sequence[Span]) -> list[list[str]]:
    written: list[list[str]] = [[] for _ in spans]
    starts, ends, slack = [span.start for span in spans], [span.end for span in spans], samples(0.06)
    for cue in cues:
        if cue.start_s is not None and cue.end_s is not None:
            first = bisect_right(ends, samples(cue.start_s) + slack)
            for words in written[first : bisect_left(starts, samples(cue.end_s) - slack)]:
                words += cue.words.split()
    return written
