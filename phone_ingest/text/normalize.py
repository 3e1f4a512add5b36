"""Italian as it is spoken: lower case, numbers in words, standard accents, apostrophes and no punctuation.

Three marks stand for speech that is not a word: `<ehm>` is a filled pause, `paro~` a word broken off,
and `<unk>` something that the transcriber could not make out.
"""

import re
import unicodedata
from functools import lru_cache

from phone_ingest.text.rules import RULES, SPELLING_RULES

UNINTELLIGIBLE = "<unk>"
FILLED_PAUSE = r"e+h?m+|e{2,}h*|m+h[mh]*|m{2,}|u+h?m+|h+m+"

_RULES, _SPELLING_RULES = ([(re.compile(r.pattern), r.spoken) for r in rules] for rules in (RULES, SPELLING_RULES))
_TOKEN = re.compile(rf"<(?:unk|eh|ah|{FILLED_PAUSE})>|(?:[^\W\d_]|')+~?")
_FILLED_PAUSE = re.compile(FILLED_PAUSE)


def normalize(text: str) -> str:
    """
    >>> normalize("Ehm, perchè costa 1.500 €?")
    '<ehm> perché costa millecinquecento euro'
    """
    text = " ".join(unicodedata.normalize("NFC", text).replace("_", " ").split())
    for pattern, spoken in _RULES:
        text = pattern.sub(spoken, text)
    text = " ".join(_TOKEN.findall(unicodedata.normalize("NFC", text.lower())))
    for pattern, spoken in _SPELLING_RULES:
        text = pattern.sub(spoken, text)
    return " ".join(f"<{word}>" if _FILLED_PAUSE.fullmatch(word) else word for word in text.split() if word != "~")


@lru_cache(2**17)
def sound_of(word: str) -> str:
    """A written word as a recognizer can be expected to hear it: no accents, silent letters or doubling.

    >>> [sound_of(word) for word in ("«Quell'hotel»", "18")]
    ['cuelotel', 'dicioto']
    """
    spoken = word.lower() if word.isalpha() and not word.isupper() else normalize(word)
    letters = re.sub("[^a-gi-z]", "", unicodedata.normalize("NFD", spoken)).translate(str.maketrans("kqjyw", "cciiv"))
    return re.sub(r"(.)\1+", r"\1", letters)
