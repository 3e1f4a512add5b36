"""From written or recognized text to the words that are searched."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from phone_ingest.privacy.lexicon import is_ordinary
from phone_ingest.records import Said
from phone_ingest.text.normalize import normalize, sound_of, unglued
from phone_ingest.timeline import Span, overlaps, samples

LONGEST_PAUSE = samples(2)  # within a phrase
UNLIKELY = 0.25  # a recognizer's probability, below which it may have meant another word
_JOINERS = "'’-"


def words_of(text: str, span: Span = Span(0, 1)) -> list[Said]:  # noqa: B008
    """
    >>> [(word.text, word.spelt, word.sound) for word in words_of("«Quell'hotel» <unk> 18")]
    [("«Quell'", 'quell', 'cuel'), ('hotel»', 'hotel', 'otel'), ('18', 'diciotto', 'dicioto')]
    """
    pieces = re.findall(rf"[^\s{_JOINERS}]+[{_JOINERS}]?", unglued(text))
    return [Said(piece, *span, *forms) for piece in pieces if (forms := _forms(piece.rstrip(_JOINERS)))]


def as_written(text: str, span: Span) -> list[Said]:
    """A transcript is right, but a name has several spellings."""
    return [_doubted(word, re.match(r"\W*[A-ZÀ-Ù]", word.text) is not None) for word in words_of(text, span)]


def as_heard(text: str, span: Span, probability: float = 1) -> list[Said]:
    return [_doubted(word, probability < UNLIKELY or not is_ordinary(word.spelt)) for word in words_of(text, span)]


def text_of(words: Iterable[Said]) -> str:
    return "".join(word.text + " " * (word.text[-1] not in _JOINERS) for word in words).rstrip()


def runs(words: Iterable[Said], hidden: Sequence[Span] = ()) -> Iterator[list[Said]]:
    """Neither a phrase nor its context reaches over a long pause, or into what is hidden."""
    run: list[Said] = []
    for word in words:
        if hidden and overlaps(hidden, word.start, word.end):
            continue
        if run and (word.start - run[-1].end > LONGEST_PAUSE or (hidden and overlaps(hidden, run[-1].end, word.start))):
            yield run
            run = []
        run.append(word)
    if run:
        yield run


def _doubted(word: Said, is_in_doubt: bool) -> Said:
    """Capitals mark the doubt, so that it survives in the index's plain text."""
    return word._replace(sound=word.sound.upper()) if is_in_doubt else word


@lru_cache(2**18)
def _forms(piece: str) -> tuple[str, str] | None:
    """None for punctuation, and for a mark such as `<anon>`."""
    spelt, sound = normalize(piece).replace(" ", "").rstrip("~"), sound_of(piece)
    return (spelt, sound) if spelt and sound and "<" not in spelt else None
