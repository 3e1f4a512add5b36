"""Finds where in a long, imperfect text each stretch of roughly recognized speech is."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate

import numpy as np
from rapidfuzz.distance import Levenshtein

from phone_ingest.text.formats import Cue
from phone_ingest.text.normalize import sound_of
from phone_ingest.timeline import Span

GRAM = 9  # letters; five bits each
COMMON_GRAM = 12  # occurrences, beyond which it says nothing of the place
UNAIDED_LETTERS = 18  # fewer are found only next to a neighbour
WORST_FIT = 0.42  # of the letters differing
CONTESTED_WORDS = 3
BREAK_BONUS = 0.75  # letters: readers pause at punctuation, so an edge there is likelier
_CLOSES = re.compile(r"[.,;:!?…—–][^\w]*$")


class Script:
    """A text as one run of words. Spans here count words."""

    def __init__(self, cues: Iterable[Cue]) -> None:
        self.words: list[str] = []
        self.speakers: list[str | None] = []
        self._breaks = {0}
        for cue in cues:
            opening = ""
            for token in cue.words.split():
                if sound_of(token):
                    self.words.append(opening + token)
                    self.speakers.append(cue.speaker)
                    opening = ""
                # Signs that stand alone join a word. Only so many are kept, since OCR gives pages of them.
                elif not self.words or (len(self.words) in self._breaks and token not in "»”)"):
                    opening = f"{opening[-8:]}{token} "
                elif len(self.words[-1]) < 99:
                    self.words[-1] += f" {token}"
                if self.words and not opening and _CLOSES.search(self.words[-1][-9:]):
                    self._breaks.add(len(self.words))
            self._breaks.add(len(self.words))
        sounds = [sound_of(word) for word in self.words]
        self._letters = "".join(sounds)
        self._starts = np.cumsum([0, *map(len, sounds)])
        grams = _grams(self._letters)
        self._places = np.argsort(grams, kind="stable")
        self._grams = grams[self._places]

    def is_break(self, word: int) -> bool:
        """Whether punctuation or the end of a cue comes before this word."""
        return word in self._breaks

    def sound(self, start: int, end: int) -> str:
        return self._letters[self._starts[start] : self._starts[end]]

    def locate(self, heard: Sequence[str]) -> list[Span | None]:
        """For the sound of each stretch, in the order spoken. Any of them may not be in the text."""
        found: list[Span | None] = []
        for sound in heard:
            after = [int(self._starts[found[-1].end])] if found and found[-1] else []
            found.append(self._best(sound, [*after, *self._likely_places(sound)]))
        for index in reversed(range(len(heard) - 1)):
            if (following := found[index + 1]) and not found[index]:
                found[index] = self._best(heard[index], [int(self._starts[following.start]) - len(heard[index])])
        # Neighbours that overlap by a few words, or leave a few out, are given one border.
        for index in range(len(heard) - 1):
            first, second = found[index : index + 2]
            if not (first and second and first.start + 1 < second.end):
                continue
            if 0 < abs(first.end - second.start) <= CONTESTED_WORDS:
                border = self._border(first, second, heard[index], heard[index + 1])
                found[index : index + 2] = Span(first.start, border), Span(border, second.end)
        return found

    def _likely_places(self, sound: str) -> Iterator[int]:
        if len(sound) < UNAIDED_LETTERS:
            return
        grams, votes = _grams(sound), Counter[int]()
        lows, highs = (np.searchsorted(self._grams, grams, side) for side in ("left", "right"))
        for offset in np.flatnonzero((lows < highs) & (highs - lows <= COMMON_GRAM)).tolist():
            votes.update((self._places[lows[offset] : highs[offset]] - offset).tolist())
        yield from (place for place, _ in votes.most_common(3))

    def _best(self, sound: str, places: Sequence[int]) -> Span | None:
        """The whole words, beginning near one of these letters, that differ least from the sound."""
        slack, fits = 8 + len(sound) // 10, []
        for rank, place in enumerate(places if sound else ()):
            for start in self._words_near(place, slack):
                for end in self._words_near(place + len(sound), slack):
                    if start < end:
                        cost = self._cost(sound, start, end) - BREAK_BONUS * (self.is_break(start) + self.is_break(end))
                        fits.append((cost, rank, Span(start, end)))
        if not fits:
            return None
        *_, span = min(fits)
        return span if self._cost(sound, *span) <= WORST_FIT * len(sound) else None

    def _border(self, first: Span, second: Span, before: str, after: str) -> int:
        low, high = sorted((first.end, second.start))
        return min(
            range(max(low, first.start + 1), min(high, second.end - 1) + 1) or [first.start + 1],
            key=lambda at: self._cost(before, first.start, at) + self._cost(after, at, second.end) - self.is_break(at),
        )

    def _cost(self, sound: str, start: int, end: int) -> int:
        return Levenshtein.distance(sound, self.sound(start, end))

    def _words_near(self, letter: int, slack: int) -> range:
        return range(*np.searchsorted(self._starts, [letter - slack, letter + slack + 1]).tolist())


def word_runs(sounds: Sequence[str], length: int, slack: int) -> tuple[list[tuple[int, int]], list[str]]:
    """Each run of whole words that has about so many letters, and its letters.

    >>> word_runs(["de", "luca", "va"], 6, 0)
    ([(0, 2), (1, 3)], ['deluca', 'lucava'])
    """
    letters, edges = "".join(sounds), [0, *accumulate(map(len, sounds))]
    runs = [
        (first, after)
        for first, start in enumerate(edges)
        for after in range(bisect_left(edges, start + length - slack), bisect_right(edges, start + length + slack))
    ]
    return runs, [letters[edges[first] : edges[after]] for first, after in runs]


def _grams(letters: str) -> np.ndarray:
    codes = np.frombuffer(letters.encode(), np.uint8).astype(np.int64) & 31
    grams = np.zeros(max(0, len(codes) - GRAM + 1), np.int64)
    for offset in range(GRAM):
        grams = grams << 5 | codes[offset : offset + len(grams)]
    return grams
