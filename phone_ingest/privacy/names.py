"""Finds people's names: a tagger's opinion, weighed with capitals, a lexicon and the words around."""

import re
from collections import Counter
from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from phone_ingest.models.tagger import Tag
from phone_ingest.privacy import lexicon

Tagging = Callable[[Sequence[Sequence[str]]], list[list[Tag]]]

LONGEST_SENTENCE = 60  # words
SURE, LIKELY, POSSIBLE = 0.9, 0.5, 0.1  # probabilities
_TITLE = re.compile(
    r"signor(?:a|ina|e)?|sig|dott(?:or|oressa)?|dr|prof(?:essor|essoressa)?|avv(?:ocato)?|ing(?:egner)?|ragionier|don"
    r"|suor|monsignor|cavalier|commendator|onorevole|maresciallo|cognome"
)
_RELATION = re.compile(
    r"(?:zi|nonn|cugin|figli|amic|cognat|suocer|fidanzat|compagn|vicin|maestr)[oa]|fratello|sorella|marito|moglie"
    r"|madre|padre|mamma|papà|nipote|collega|chiam(?:o|i|a|av[oa]|at[oa])|nome|ciao"
)
_PARTICLE = re.compile(r"d[aei]|de[il]|d[ae]ll[aeo]|degli|l[aoe]|v[ao]n|der|el|al|ben|bin|du|(?:d|l|d[ae]ll)['’]")
_OPENING_WORD = re.compile(r"Il|La|Le|I|Gli|Una?|E|Ma|Se|Che|Non|Per|Con|In|Nel|Nella|Poi|Quando|Come|Quest[oaie]|Si|È")
_PLACE_CUE = re.compile(r"a|ad|in|da|verso|presso")
_WORD = re.compile(r"[^\W\d_]+(?:['’](?=\w))?|\d+|\S")
_OPENS = set('.!?…:«“"—–-(')


@dataclass(frozen=True)
class _Token:
    text: str
    word: int
    """The one, between spaces, that it is part of."""
    before: str
    is_initial: bool
    tag: Tag

    @property
    def is_capital(self) -> bool:
        return self.text[0].isupper()

    @property
    def is_proper(self) -> bool:
        """Capital by its own right, and not for beginning a sentence."""
        return self.is_capital and not (self.is_initial and lexicon.is_ordinary(self.text))


def name_words(words: Sequence[str], tagger: Tagging, after_pauses: Container[int] = ()) -> set[int]:
    """The indices of the words that are, or may be, part of a person's name."""
    tokens = list(_tokens(words, tagger, after_pauses))
    flags = [_is_name(token) for token in tokens]
    # A word that is mostly a name here is one at the start of a sentence too, where its capital says nothing.
    named = Counter(t.text.lower() for t, is_name in zip(tokens, flags, strict=True) if is_name and t.is_proper)
    known = named - Counter(token.text for token in tokens if not token.is_capital)
    flags = [is_name or (t.is_capital and t.text.lower() in known) for t, is_name in zip(tokens, flags, strict=True)]
    for at in range(1, len(tokens)):
        token, before = tokens[at], tokens[at - 1]
        follows = flags[at - 1] and token.is_capital and not token.is_initial
        if follows and (before.tag.person >= POSSIBLE or lexicon.is_given_name(before.text)):
            flags[at] = True
        if flags[at] and _PARTICLE.fullmatch(before.text.lower()) and (before.is_capital or (at > 1 and flags[at - 2])):
            flags[at - 1] = True
    return {token.word for token, is_name in zip(tokens, flags, strict=True) if is_name}


def _is_name(token: _Token) -> bool:
    text, (person, place_or_body) = token.text, token.tag
    if not text[0].isalpha():
        return False
    if _TITLE.fullmatch(token.before) and (
        token.is_capital or lexicon.is_surname(text) or not lexicon.is_ordinary(text)
    ):
        return True
    if _RELATION.fullmatch(token.before) and (token.is_capital or lexicon.is_italian_name(text)):
        return True
    if not token.is_capital:
        return lexicon.is_italian_name(text) and not lexicon.is_ordinary(text) and not lexicon.is_place(text)
    is_place = lexicon.is_place(text) and (token.before == "in" or not lexicon.is_given_name(text))
    if is_place and (_PLACE_CUE.fullmatch(token.before) or person < SURE):
        return False
    if lexicon.is_institution(text):
        return False
    if not token.is_proper:
        # The tagger takes many a surname for a firm.
        is_surname = lexicon.is_surname(text) and person + place_or_body >= LIKELY
        return is_surname or lexicon.is_italian_name(text) or (person >= SURE and lexicon.is_given_name(text))
    if person >= POSSIBLE or lexicon.is_italian_name(text):
        return True
    if lexicon.is_ordinary(text):
        return place_or_body < LIKELY
    return lexicon.is_given_name(text) or lexicon.is_surname(text) or (place_or_body < SURE and not text.isupper())


def _tokens(words: Sequence[str], tagger: Tagging, after_pauses: Container[int]) -> Iterator[_Token]:
    sentences = list(_sentences(words))
    texts = [_with_capitals([text for _, text in sentence]) for sentence in sentences]
    for sentence, cased, tags in zip(sentences, texts, tagger(texts), strict=True):
        before, is_initial = "", True
        for (word, _), text, tag in zip(sentence, cased, tags, strict=True):
            # The end of the sentence before may have been dropped with its full stop.
            opens = word in after_pauses and bool(_OPENING_WORD.fullmatch(text))
            yield _Token(text, word, before, is_initial or opens, tag)
            if not (text in (".", "fa", "è") and _TITLE.fullmatch(before)):  # "sig. Rossi", "di cognome fa Rossi"
                before, is_initial = text.lower(), text in _OPENS


def _sentences(words: Sequence[str]) -> Iterator[list[tuple[int, str]]]:
    sentence: list[tuple[int, str]] = []
    for index, word in enumerate(words):
        sentence += [(index, text) for text in _WORD.findall(word)]
        is_over = word.endswith((".", "!", "?")) and not _TITLE.fullmatch(word[:-1].lower())
        if sentence and (is_over or len(sentence) >= LONGEST_SENTENCE or index == len(words) - 1):
            yield sentence
            sentence = []


def _with_capitals(texts: Sequence[str]) -> list[str]:
    """Taggers lean on capitals, which a transcript or a recognizer may not have written, or written throughout."""
    if (sentence := "".join(texts)) not in (sentence.lower(), sentence.upper()):
        return list(texts)
    return [
        text.lower() if lexicon.is_ordinary(text) and not _is_surname_here(text, before) else text.capitalize()
        for before, text in pairwise(["", *texts])
    ]


def _is_surname_here(text: str, before: str) -> bool:
    return lexicon.is_surname(text) and bool(lexicon.is_given_name(before) or _TITLE.fullmatch(before.lower()))
