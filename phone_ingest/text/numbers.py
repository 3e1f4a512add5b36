"""Italian numbers in words."""

import re

from num2words import num2words

LONGEST_NUMBER = 12  # digits; a longer one is a code, and is read out one by one
_ROMAN = {"I": 1, "V": 5, "X": 10, "L": 50, "C": 100}


def cardinal(digits: str) -> str:
    """
    >>> [cardinal(n) for n in ("118", "1.023", "06")]
    ['centodiciotto', 'milleventitré', 'zero sei']
    """
    digits = re.sub(r"\D", "", digits)
    if len(digits) > LONGEST_NUMBER or (digits.startswith("0") and len(digits) > 1):
        return " ".join(map(cardinal, digits))
    return _mended(num2words(int(digits), lang="it"))


def decimal(number: str) -> str:
    whole, _, fraction = number.partition(",")
    return cardinal(whole) + (f" virgola {cardinal(fraction)}" if fraction else "")


def ordinal(number: int, *, feminine: bool = False) -> str:
    word = _mended(num2words(number, lang="it", to="ordinal"))
    return word[:-1] + "a" if feminine else word


def from_roman(numeral: str) -> int:
    values = [_ROMAN[letter] for letter in numeral]
    return abs(sum(-value if value < after else value for value, after in zip(values, [*values[1:], 0], strict=True)))


def _mended(words: str) -> str:
    # num2words drops a vowel of "diciotto" in compounds, and some final accents.
    return re.sub(r"(?<=\w)tre$", "tré", words.replace("dicott", "diciott").replace("diecesim", "decim"))
