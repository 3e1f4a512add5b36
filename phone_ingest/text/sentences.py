"""Tells whether a text repeats a sentence of some others, however each was cut into clips."""

import re
from collections import defaultdict
from collections.abc import Iterable

from phone_ingest.text.normalize import normalize

SHORTEST, LONGEST = 4, 8  # words: fewer are anybody's, and so many in a row are a quotation


class Sentences:
    """
    >>> held = Sentences(["Piove da 3 giorni. Sì.", "Buongiorno!"])
    >>> [held.recur_in(text) for text in ("dice che piove da tre giorni ormai", "Sì. Piove.", "buongiorno")]
    [True, False, True]
    """

    def __init__(self, texts: Iterable[str]) -> None:
        self._whole: set[tuple[str, ...]] = set()
        self._by_opening = defaultdict[tuple[str, ...], set[tuple[str, ...]]](set)
        for text in texts:
            self._whole.add(words := _words(text))
            parts = re.split(r"(?<=[.!?…])\W*\s", text)
            sentences = [sentence[:LONGEST] for sentence in (map(_words, parts) if len(parts) > 1 else [words])]
            for run in (*sentences, *(words[at : at + LONGEST] for at in range(len(words) - LONGEST + 1))):
                if len(run) >= SHORTEST:
                    self._by_opening[run[:SHORTEST]].add(run)

    def recur_in(self, text: str) -> bool:
        words = _words(text)
        openings = zip(*(words[start:] for start in range(SHORTEST)), strict=False)
        return words in self._whole or any(
            words[at : at + len(run)] == run
            for at, opening in enumerate(openings)
            if opening in self._by_opening
            for run in self._by_opening[opening]
        )


def _words(text: str) -> tuple[str, ...]:
    return tuple(normalize(text).split())
