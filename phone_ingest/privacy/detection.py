"""Searches a run of words for personal data, and says which stretches of speech must go with each hit."""

from collections.abc import Container, Iterator, Sequence
from itertools import accumulate

import numpy as np

from phone_ingest.privacy.addresses import mail_addresses, streets
from phone_ingest.privacy.codes import codes
from phone_ingest.privacy.misheard import may_be_a_name
from phone_ingest.privacy.names import Tagging, name_words
from phone_ingest.records import Finding, Personal
from phone_ingest.text.normalize import PLACEHOLDER
from phone_ingest.timeline import Span, runs


def hits(words: Sequence[str], tagger: Tagging, after_pauses: Container[int] = ()) -> Iterator[tuple[Span, Personal]]:
    is_name = np.zeros(len(words), bool)
    is_name[list(name_words(words, tagger, after_pauses))] = True
    yield from ((span, Personal.NAME) for span in runs(is_name))
    for kind, search in ((Personal.ADDRESS, streets), (Personal.MAIL, mail_addresses), (Personal.CODE, codes)):
        yield from ((span, kind) for span in search(words))
    yield from ((Span(at, at + 1), Personal.PLACEHOLDER) for at, word in enumerate(words) if PLACEHOLDER in word)


def findings(
    stretches: Sequence[Sequence[str]], tagger: Tagging, written: Sequence[Sequence[str]] | None = None
) -> list[set[Finding]]:
    """For the words of each stretch between pauses, in the order spoken. A recognizer's come with what is `written`.

    A word may have been put on the wrong side of a pause, and a number is one word however many pauses it
    spans. So a hit also takes the stretches of the words next to it, unless a sentence ends in between.
    """
    words = [word for stretch in stretches for word in stretch]
    owners = [index for index, stretch in enumerate(stretches) for _ in stretch]
    found: list[set[Finding]] = [set() for _ in stretches]
    misheard = [at for at, word in enumerate(words) if written and may_be_a_name(word, written[owners[at]])]
    sure = hits(words, tagger, set(accumulate(map(len, stretches))))
    for (start, end), kind in (*sure, *((Span(at, at + 1), Personal.NAME) for at in misheard)):
        first = start if start == 0 or _ends_a_sentence(words[start - 1]) else start - 1
        last = end - 1 if end == len(words) or _ends_a_sentence(words[end - 1]) else end
        for there in found[owners[first] : owners[last] + 1]:
            there.add(Finding(kind, " ".join(words[start:end])))
    return found


def _ends_a_sentence(word: str) -> bool:
    return word.rstrip('»”"').endswith((".", "!", "?")) and not word.endswith("..")
