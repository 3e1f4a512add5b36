"""Italian as it is spoken: lower case, numbers in words, standard accents, apostrophes and no punctuation.

Four marks stand for speech that is not written as a word: `<ehm>` is a filled pause, `paro~` a word broken off,
`<unk>` something that the transcriber could not make out, and `<anon>` something that they withheld.
"""

import re
import unicodedata
from functools import lru_cache, partial

from phone_ingest.text.rules import RULES, SPELLING_RULES

UNINTELLIGIBLE = "<unk>"
PLACEHOLDER = "<anon>"
FILLED_PAUSE = r"e+h?m+|e{2,}h*|m+h[mh]*|m{2,}|u+h?m+|h+m+"

_RULES, _SPELLING_RULES = (
    [(re.compile(rule.needs).search, partial(re.compile(rule.pattern).sub, rule.spoken)) for rule in rules]
    for rules in (RULES, SPELLING_RULES)
)
_TOKEN = re.compile(rf"<(?:unk|anon|eh|ah|oh|mah|{FILLED_PAUSE})>|(?:[^\W\d_]|')+~?")
_FILLED_PAUSE = re.compile(rf"(?<!\S)(?:{FILLED_PAUSE})(?!\S)")


def normalize(text: str) -> str:
    """
    >>> normalize("Ehm, perchè costa 1.500 €?")
    '<ehm> perché costa millecinquecento euro'
    """
    text = " ".join(unicodedata.normalize("NFC", text).replace("_", " ").split())
    for may_apply, apply in _RULES:
        text = apply(text) if may_apply(text) else text
    text = " ".join(_TOKEN.findall(unicodedata.normalize("NFC", text.lower())))
    for may_apply, apply in _SPELLING_RULES:
        text = apply(text) if may_apply(text) else text
    return " ".join(word for word in _FILLED_PAUSE.sub(r"<\g<0>>", text).split() if word != "~")


def unglued(text: str) -> str:
    """
    >>> unglued("disse—Rossi/Bianchi...e l'altro 3,5")
    "disse— Rossi/ Bianchi... e l'altro 3,5"
    """
    return re.sub(r"(?<=[^\W\d_])([^\w\s'’~\u0300-\u036f-]+)(?=[^\W\d_])", r"\1 ", text)


def as_typed_today(word: str) -> str:
    """A recognizer finds old accents, curly apostrophes and opening quotes unlikely, however plainly they are said.

    >>> [as_typed_today(word) for word in ("«Perchè", "l’acqua,", "piú!", "CAPITOLO", "1.500")]
    ['Perché', "l'acqua,", 'più!', 'Capitolo', '1.500']
    """
    parts = re.fullmatch(r"\W*([^\W\d_]+(?:['’][^\W\d_]+)*)(\W*)", word)
    if not parts or parts[1] == "I" or " " in (spoken := normalize(parts[1]).strip("<>")):
        return word
    return (spoken.capitalize() if parts[1][0].isupper() else spoken) + parts[2]


def is_unsure(text: str) -> bool:
    """Whether part of it was not made out, or is written in a way whose reading we cannot know.

    >>> [is_unsure(text) for text in ("sì <unk>", "la II guerra", "in via S. Anna", "alle 7:99", "Vi dico 3 cose")]
    [True, True, True, True, False]
    """
    leftover = re.search(
        r"<unk>|<anon>|[²³½¼¾ºª]|\b(?:[vx]?ii+|i[vx]|x+v?i?|[bcdfghklmnpqrstvz])\b(?!['~])", normalize(text)
    )
    # A time, a date, a score and a telephone number can each be said in several ways.
    return bool(leftover or re.search(r"\d[:/]\d|\d\.\d\d?\b|\b0\d+ \d|£", text))


@lru_cache(2**17)
def sound_of(word: str) -> str:
    """A written word as a recognizer can be expected to hear it: no accents, silent letters or doubling.

    >>> [sound_of(word) for word in ("«Quell'hotel»", "18")]
    ['cuelotel', 'dicioto']
    """
    spoken = word.lower() if word.isalpha() and not re.fullmatch("X[IVX]+|I[IVX]+|VII+", word) else normalize(word)
    letters = re.sub("[^a-gi-z]", "", unicodedata.normalize("NFD", spoken)).translate(str.maketrans("kqjyw", "cciiv"))
    return re.sub(r"(.)\1+", r"\1", letters)
