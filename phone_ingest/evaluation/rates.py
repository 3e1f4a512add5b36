"""Error rates, from sums over utterances."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from rapidfuzz.distance import Levenshtein

from phone_ingest.evaluation.alignment import Counts, Tokens, count


class Tally(NamedTuple):
    """All that adds up over utterances."""

    correct: int = 0
    substitutions: int = 0
    deletions: int = 0
    insertions: int = 0
    characters: int = 0
    character_errors: int = 0
    fluent_words: int = 0
    fluent_errors: int = 0

    @property
    def counts(self) -> Counts:
        return Counts(*self[:4])

    def rates(self) -> dict[str, float | None]:
        """In percent; None where there is nothing to divide by.

        >>> tally("<ehm> il cane dorme".split(), "il pane dorme".split()).rates()
        {'wer': 50.0, 'cer': 36.84, 'mer': 50.0, 'wil': 66.67, 'wer_without_disfluencies': 33.33}
        """
        counts = self.counts
        heard = counts.correct + counts.substitutions + counts.insertions
        pairs = counts.length * max(1, heard)
        return {
            "wer": percent(counts.errors, counts.length),
            "cer": percent(self.character_errors, self.characters),
            "mer": percent(counts.errors, counts.correct + counts.errors),
            "wil": percent(pairs - counts.correct**2, pairs),
            "wer_without_disfluencies": percent(self.fluent_errors, self.fluent_words),
        }

    def summary(self) -> dict[str, Any]:
        return self.rates() | {"words": self.counts.length} | self.counts._asdict()


def tally(reference: Tokens, hypothesis: Tokens) -> Tally:
    said, heard = " ".join(reference), " ".join(hypothesis)
    fluent = count(*([word for word in side if not is_disfluency(word)] for side in (reference, hypothesis)))
    return Tally(
        *count(reference, hypothesis), len(said), Levenshtein.distance(said, heard), fluent.length, fluent.errors
    )


def total(tallies: Iterable[Tally]) -> Tally:
    return Tally(*map(sum, zip(*tallies, strict=True)))


def percent(part: float, whole: float) -> float | None:
    return round(100 * part / whole, 2) if whole else None


def is_disfluency(word: str) -> bool:
    """A filled pause, a word broken off, or another of the marks that normalized text has for what is no word."""
    return word.endswith("~") or (word.startswith("<") and word.endswith(">"))
