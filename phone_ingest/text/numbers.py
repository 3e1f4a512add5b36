"""Italian numbers in words."""

import re
from functools import cache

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


def digits_in_words(word: str) -> int:
    """How many figures the number has, or 0 if the word is no number.

    >>> [digits_in_words(word) for word in ("zero", "ottantuno", "milleventitré", "trentaduemila", "venticello")]
    [1, 2, 4, 5, 0]
    """
    small, word = _small_numbers(), word.replace("é", "e").replace("è", "e")
    if not (thousands := re.fullmatch("(?:mille|(.+)mila)(.*)", word)):
        return small.get(word, 0)
    many, rest = thousands[1] or "uno", thousands[2] or "zero"
    return small[many] + 3 if many in small and rest in small else 0


@cache
def _small_numbers() -> dict[str, int]:
    spoken = {cardinal(str(number)).replace("é", "e"): len(str(number)) for number in range(1000)}
    return spoken | {word.replace("centott", "centoott"): digits for word, digits in spoken.items()}


def _mended(words: str) -> str:
    # num2words drops a vowel of "diciotto" in compounds, and some final accents.
    return re.sub(r"(?<=\w)tre$", "tré", words.replace("dicott", "diciott").replace("diecesim", "decim"))
