"""Scores one file of utterances against another, by words or by phones."""

from collections.abc import Iterable, Mapping
from typing import Any

from phone_ingest.errors import PhoneError
from phone_ingest.evaluation.alignment import Counts, Tokens, count
from phone_ingest.evaluation.rates import percent, tally, total
from phone_ingest.evaluation.utterances import Utterances
from phone_ingest.text.normalize import normalize
from phone_ingest.text.phonemes import BOUNDARY, SILENCE, UNITS, phones_of, without_stress

Pair = tuple[Tokens, Tokens]


def word_pairs(reference: Utterances, hypothesis: Utterances, normalized: bool) -> list[Pair]:
    return _paired(_words(reference, normalized), _words(hypothesis, normalized))


def phone_pairs(reference: Utterances, hypothesis: Utterances, normalized: bool) -> list[Pair]:
    """Each file has either phones or words. Words show no silences, so those count only where both have phones."""
    ignored = {BOUNDARY} if _has_phones(reference) and _has_phones(hypothesis) else {BOUNDARY, SILENCE}
    return _paired(_phones(reference, normalized, ignored), _phones(hypothesis, normalized, ignored))


def word_scores(pairs: Iterable[Pair]) -> dict[str, Any]:
    return total(tally(*pair) for pair in pairs).summary()


def phone_scores(pairs: list[Pair]) -> dict[str, dict[str, Any]]:
    """By the number of units in the inventory."""
    unstressed = [(without_stress(said), without_stress(heard)) for said, heard in pairs]
    return {"40": _phone_scores(pairs), "33": _phone_scores(unstressed)}


def _phone_scores(pairs: Iterable[Pair]) -> dict[str, Any]:
    counts = Counts(*map(sum, zip(*(count(*pair) for pair in pairs), strict=True)))
    return {"per": percent(counts.errors, counts.length), "phones": counts.length} | counts._asdict()


def _paired(said: Mapping[str, Tokens], heard: Mapping[str, Tokens]) -> list[Pair]:
    if not any(said.values()):
        raise PhoneError("the reference has no words: each line must be `id words…` or `words… (id)`")
    return [(tokens, heard.get(id, ())) for id, tokens in said.items()]


def _words(file: Utterances, normalized: bool) -> dict[str, Tokens]:
    return {id: (normalize(text) if normalized else text).split() for id, text in file.texts.items()}


def _has_phones(file: Utterances) -> bool:
    tokens = [token for text in file.texts.values() for token in text.split()]
    return sum(token in UNITS or token == BOUNDARY for token in tokens) > len(tokens) / 2


def _phones(file: Utterances, normalized: bool, ignored: set[str]) -> dict[str, Tokens]:
    if not _has_phones(file):
        words = _words(file, normalized)
        return {id: [phone for word in words[id] for phone in phones_of(word)] for id in words}
    phones = {id: [phone for phone in text.split() if phone not in ignored] for id, text in file.texts.items()}
    for id, own in phones.items():
        if strangers := set(own) - UNITS:
            raise PhoneError(f"{file.path}: {min(strangers)!r} in {id} is not one of {' '.join(sorted(UNITS))}")
    return dict(phones)
