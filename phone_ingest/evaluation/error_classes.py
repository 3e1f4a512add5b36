"""What kinds of words a recognizer gets wrong, after Palmerini and Savy (2014)."""

from collections import Counter
from collections.abc import Iterable, Iterator

from rapidfuzz.distance import Levenshtein

from phone_ingest.evaluation.alignment import Operation, Tokens, align
from phone_ingest.evaluation.rates import percent
from phone_ingest.evaluation.word_classes import WordClass, has_clitic, word_classes
from phone_ingest.records import Record
from phone_ingest.text.phonemes import STRESS, phones_of, syllable_nuclei, without_stress

SYLLABLES = ("1", "2", "3", "4", "5 or more")
PHONEMES = ("1 or 2", "3 or 4", "5 or 6", "7 or 8", "9 or more")
STRESSES = ("one syllable", "last syllable", "second from last", "earlier")
VERBS = ("without clitic", "with clitic")
HOMOPHONE, MINIMAL_PAIR, OTHER = CONFUSIONS = ("homophone", "minimal pair", "other")
FACETS = {
    "word_class": tuple(WordClass),
    "syllables": SYLLABLES,
    "phonemes": PHONEMES,
    "stress": STRESSES,
    "verbs": VERBS,
    "confusion": CONFUSIONS,
}


class Column(Record):
    operation: Operation
    reference: str | None
    hypothesis: str | None
    classes: dict[str, str]
    """Of an error: those of the word that was said, or else of the one that was inserted."""


class ClassErrors(Record):
    words: int
    """In the reference. Any word can be confused, so a kind of confusion has them all."""
    wrong: int
    """Of those, how many were substituted or deleted."""
    inserted: int
    share: float | None
    """Of all the errors, in percent."""
    rate: float | None
    """Wrong words, in percent."""


Breakdown = dict[str, dict[str, ClassErrors]]


class ErrorAnalysis:
    """Of one system, over the utterances that are added."""

    def __init__(self) -> None:
        self._operations = Counter[str]()
        self._words, self._wrong, self._inserted = (Counter[tuple[str, str]]() for _ in range(3))

    def add(self, reference: Tokens, hypothesis: Tokens) -> list[Column]:
        said, heard, columns = _classes(reference), _classes(hypothesis), []
        for operation, at, heard_at in align(reference, hypothesis):
            word, written = None if at is None else reference[at], None if heard_at is None else hypothesis[heard_at]
            classes = heard[heard_at or 0] if at is None else said[at]
            self._operations[operation] += 1
            self._words.update(classes.items() if word else ())
            if operation == "correct":
                classes = {}
            elif word and written:
                classes = classes | {"confusion": confusion(word, written)}
            (self._wrong if word else self._inserted).update(classes.items())
            columns.append(Column(operation=operation, reference=word, hypothesis=written, classes=classes))
        return columns

    def breakdown(self) -> Breakdown:
        return {facet: {name: self._errors(facet, name) for name in names} for facet, names in FACETS.items()}

    def _errors(self, facet: str, name: str) -> ClassErrors:
        columns = self._operations
        words = columns.total() - columns["insertion"] if facet == "confusion" else self._words[facet, name]
        wrong, inserted = self._wrong[facet, name], self._inserted[facet, name]
        share = percent(wrong + inserted, columns.total() - columns["correct"])
        return ClassErrors(words=words, wrong=wrong, inserted=inserted, share=share, rate=percent(wrong, words))


def breakdown_of(pairs: Iterable[tuple[Tokens, Tokens]]) -> Breakdown:
    analysis = ErrorAnalysis()
    for pair in pairs:
        analysis.add(*pair)
    return analysis.breakdown()


def confusion(said: str, heard: str) -> str:
    """A minimal pair differs in its stress alone, or in one phone that is changed, added or dropped."""
    one, other = phones_of(said), phones_of(heard)
    if not one or not other:
        return OTHER
    if one == other:
        return HOMOPHONE
    return MINIMAL_PAIR if Levenshtein.distance(without_stress(one), without_stress(other)) <= 1 else OTHER


def _classes(words: Tokens) -> list[dict[str, str]]:
    return [dict(_classes_of(*classed)) for classed in zip(words, word_classes(words), strict=True)]


def _classes_of(word: str, word_class: WordClass) -> Iterator[tuple[str, str]]:
    yield "word_class", word_class
    if word_class is WordClass.VERB:
        yield "verbs", VERBS[has_clitic(word)]
    if word_class is WordClass.DISFLUENCY or not (nuclei := syllable_nuclei(phones := phones_of(word))):
        return
    yield "syllables", SYLLABLES[: len(nuclei)][-1]
    yield "phonemes", PHONEMES[: (len(phones) + 1) // 2][-1]
    from_end = next((place for place, vowel in enumerate(reversed(nuclei), 1) if vowel.endswith(STRESS)), 2)
    yield "stress", STRESSES[0] if len(nuclei) == 1 else STRESSES[: from_end + 1][-1]
