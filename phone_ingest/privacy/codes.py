"""Finds telephone, fiscal, bank, card and document numbers, and spelt-out words, in figures or as they are said.

No checksum is asked for: a recognizer gets a digit wrong, and the rest still points at somebody.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from phone_ingest.text.numbers import digits_in_words
from phone_ingest.timeline import Span

LONG, AFTER_A_CUE = 6, 3  # digits
SPELT = 4  # letters
CUE_REACH = 8  # words

_LETTERS = "bi ci di effe gi acca gei cappa kappa elle emme enne pi cu qu erre esse ti vu vi ics ix ipsilon zeta"
_WORDS_TOO = set("a e i o è ci di ti vi esse uno un sei".split())  # noqa: SIM905
_ALPHABET = """
    ancona bari bologna cagliari catania como domodossola empoli firenze genova hotel imola italia jolly kursaal lecce
    livorno milano napoli otranto padova palermo perugia pisa quarto quadro ravenna rimini roma salerno savona siena
    taranto torino trieste udine venezia verona vicenza washington xilofono york yacht zara
"""
_JOINS = re.compile(
    r"trattino|barra|punto|spazio|doppi[oa]|triplo|come|più|poi|<?(?:e+h?m+|e+h+|m+h+m*|a+h+)>?|\W*"
    r"|s[ìi]|no|ok(?:ay)?|esatto|giusto|certo|bene|perfetto|allora|aspett[ai]|scus[ai]|anzi|cioè"  # while dictating
)
_DIGIT = "zero|uno|due|tr[eé]|quattro|cinque|sei|sette|otto|nove"
_CUE = re.compile(
    r"numero|telefon\w*|cellulare|cell|prefisso|whatsapp|(?:ri)?chiama(?:mi|temi|rmi|re)|fax|codice|conto|carta|tessera"
    r"|passaporto|patente|documento|targa(?:t[ao])?|matricola|pin|cap|iva|cvv|password"
)
# What follows these is a code, whatever the recognizer made of it.
_ANNOUNCED = re.compile(r"(?:codice fiscale|iban|partita iva|password) (?:è|e'|sarebbe|era)\b")
_YEAR = r"(?:1\d|20)\d\d"
_ORDINARY = re.compile(
    rf"{_YEAR}(?:[-–/]{_YEAR}|[-–/]\d\d)?|\d\d?[/.-]\d\d?[/.-](?:{_YEAR})"  # years and dates
    r"|\d{1,3}(?:\.\d{3})*\.000|[1-9]\d{0,2}0{4,}|\d{1,3}\.\d{3}(?:,\d\d?)?"  # round or short amounts
)
_UNIT = re.compile(r"euro|lire|dollari|abitanti|persone|(?:chilo)?metri|km|tonnellate|anni|volte|voti|copie|€|%")


class _Symbol(NamedTuple):
    """What a word would count for within a code."""

    digits: int = 0
    letters: int = 0
    cities: int = 0
    is_ordinary: bool = False
    """It also reads as a year, an amount or an everyday word."""


def codes(words: Sequence[str]) -> Iterator[Span]:
    bare = [re.sub(r"^\W+|\W+$", "", word.lower()) for word in words]
    symbols = [_symbol(text, word) for text, word in zip(bare, words, strict=True)]
    for is_code, group in groupby(range(len(words)), lambda at: symbols[at] is not None):
        run = list(group)
        counted = [at for at in run if symbols[at] != _Symbol()]
        if is_code and counted:
            start, end = counted[0], counted[-1] + 1
            has_cue = any(map(_CUE.fullmatch, bare[max(0, start - CUE_REACH) : start]))
            is_amount = len(counted) < 3 and any(map(_UNIT.fullmatch, bare[end : end + 1]))
            if not is_amount and _is_personal(list(filter(None, symbols[start:end])), has_cue):
                yield Span(start, end)
    for at in range(len(words)):
        if found := _ANNOUNCED.match(" ".join(bare[at : at + 3])):
            start = at + found[0].count(" ")
            rest = range(start, min(len(words), start + 3 * CUE_REACH))
            yield Span(start, next((n for n in rest[1:] if words[n].endswith(tuple(".!?"))), rest[-1]) + 1)


def _is_personal(run: Sequence[_Symbol], has_cue: bool) -> bool:
    digits, cities = sum(symbol.digits for symbol in run), sum(symbol.cities for symbol in run)
    plain = [symbol for symbol in run if not symbol.is_ordinary]
    plain_digits, letters = sum(symbol.digits for symbol in plain), sum(symbol.letters for symbol in plain)
    if has_cue and (digits >= LONG or plain_digits + letters >= AFTER_A_CUE):
        return True
    is_mixed = plain_digits >= 2 and letters + cities >= 2 and plain_digits + letters + cities >= LONG
    is_spelt = letters + cities >= SPELT or (letters >= 2 and len(run) > SPELT)
    return (digits >= LONG and plain_digits >= 3) or is_mixed or is_spelt


def _symbol(text: str, written: str) -> _Symbol | None:
    text = re.sub(r"^[a-z]*l['’](?=[\duo])", "", text)  # "all'otto"
    if digits := len(re.findall(r"\d", text)):
        # Lower-case letters after a figure are its unit, and a word before one is a name, as in Covid-19.
        letters = 0 if re.fullmatch(r"[a-z]{4,}-?\d\d?|[\d.,]+[a-z]{1,4}", text) else len(re.findall("[a-z]", text))
        return _Symbol(digits, letters, is_ordinary=bool(_ORDINARY.fullmatch(text)))
    if digits := digits_in_words(text):
        return _Symbol(digits, is_ordinary=text in _WORDS_TOO or bool(re.search("mil[la]", text)))
    if re.fullmatch(rf"(?:(?:{_DIGIT})-?){{2,}}", text):
        return _Symbol(len(re.findall(_DIGIT, text)))
    if len(text) == 1 or text in _LETTERS.split():
        return _Symbol(letters=1, is_ordinary=text in _WORDS_TOO)
    if re.fullmatch(r"(?:[A-Z][.-]){2,}[A-Z]?\W*", written):
        return _Symbol(letters=len(re.findall("[a-z]", text)))
    if written.isupper() and len(text) <= 6:  # an initialism alone is no code
        return _Symbol(letters=2)
    if text in _ALPHABET.split():
        return _Symbol(cities=1)
    return _Symbol() if _JOINS.fullmatch(text) else None
