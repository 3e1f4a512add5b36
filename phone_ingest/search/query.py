"""What is searched for, and how closely some words match it."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from phone_ingest.errors import PhoneError
from phone_ingest.records import Said
from phone_ingest.search.words import words_of
from phone_ingest.text.matching import word_runs

LEAST_CONFIDENCE = 0.5
MOST_LETTERS = 100
# A slip is a letter changed, left out or put in. A query is cut into pieces, which each allow a few.
PIECE, LETTERS_A_SLIP, MOST_SLIPS_A_PIECE = 12, 4, 2
RESPELLING = 0.25  # of a slip
# The slips for each letter at which confidence is down to a half.
TOLERANCE, TOLERANCE_IN_DOUBT = 0.1, 0.27
_AKIN = str.maketrans("iubdgvzm", "eoptcfsn")  # to take one for the other is half a slip
_ANY = "(?:[a-z] ?)"


class Match(NamedTuple):
    first: int
    after: int
    confidence: float


class Query:
    def __init__(self, text: str) -> None:
        words = words_of(text)
        self.spelt, self.sound = [word.spelt for word in words], "".join(word.sound for word in words)
        if not words:
            raise PhoneError(f"there is nothing to search for in {text!r}: write it in Latin letters, as it is said")
        if len(self.sound) > MOST_LETTERS:
            raise PhoneError(f"a query may have up to {MOST_LETTERS} letters: search for a part of it")

    @property
    def pattern(self) -> str:
        """For RE2, which reads an index once whatever the pattern: all that may sound like this."""
        slipping = f"(?i:{''.join(_slipping(*piece) for piece in self._pieces)})"
        return rf"\b(?:{'|'.join([slipping, *self._run_together])})\b"

    def matches(self, words: Sequence[Said], least: float) -> list[Match]:
        """Of those that overlap, the best. Only the very spelling has a confidence of 1."""
        found, taken = [], set[int]()
        for first, after, confidence in self._alike([word.sound for word in words]):
            is_exact = [word.spelt for word in words[first:after]] == self.spelt
            found.append(Match(first, after, 1 if is_exact else confidence))
        best = []
        for match in sorted(found, key=lambda match: (-match.confidence, match.after - match.first)):
            if match.confidence >= least and taken.isdisjoint(places := range(match.first, match.after)):
                taken.update(places)
                best.append(match)
        return best

    def likeness(self, sounds: str) -> float:
        """The most confidence that words which are spelt otherwise can have, from their sounds alone."""
        return max((match.confidence for match in self._alike(sounds.split())), default=0)

    @cached_property
    def _pieces(self) -> list[tuple[str, int]]:
        """Each with its own slips, which keeps the pattern of a long phrase small."""
        length, count = len(self.sound), -(-len(self.sound) // PIECE)
        pieces = (self.sound[length * n // count : length * (n + 1) // count] for n in range(count))
        return [(piece, min(MOST_SLIPS_A_PIECE, len(piece) // (LETTERS_A_SLIP - (count > 1)))) for piece in pieces]

    @cached_property
    def _run_together(self) -> list[str]:
        """Patterns for a doubtful word that is this one and its neighbour, as a recognizer often writes them."""
        sound, other = self.sound.upper(), "[A-Z]{4,}"
        return [sound + other, other + sound] if len(sound) > LETTERS_A_SLIP else []

    def _alike(self, sounds: Sequence[str]) -> Iterator[Match]:
        """From the start of a word to the end of one, however they were split."""
        length, most = len(self.sound), sum(slips for _, slips in self._pieces)
        places, said = word_runs(sounds, length, most)
        if self._run_together:
            is_both = re.compile("|".join(self._run_together)).fullmatch
            yield from (Match(at, at + 1, LEAST_CONFIDENCE) for at, sound in enumerate(sounds) if is_both(sound))
        near = process.extract_iter(self.sound, map(str.lower, said), scorer=Levenshtein.distance, score_cutoff=most)
        for sound, slips, index in near:
            first, after = places[index]
            distance = (slips + Levenshtein.distance(self.sound.translate(_AKIN), sound.translate(_AKIN))) / 2
            distance += RESPELLING * (1 + abs(after - first - len(self.spelt)))
            tolerance = TOLERANCE if said[index].islower() else TOLERANCE_IN_DOUBT
            yield Match(first, after, min(0.99, round(0.5 ** (distance / length / tolerance), 2)))


def _slipping(letters: str, slips: int) -> str:
    """A pattern for these letters with up to so many changed, left out or put in, and with spaces anywhere."""
    if not slips:
        return "".join(f"{letter} ?" for letter in letters)
    if len(letters) == 1:
        kept = (f"{_ANY}{{0,{before}}}{letters} ?{_ANY}{{0,{slips - before}}}" for before in range(slips + 1))
        return f"(?:{'|'.join(kept)}|{_ANY}{{0,{slips}}})"
    left, right = letters[: len(letters) // 2], letters[len(letters) // 2 :]
    return f"(?:{'|'.join(_slipping(left, some) + _slipping(right, slips - some) for some in range(slips + 1))})"
