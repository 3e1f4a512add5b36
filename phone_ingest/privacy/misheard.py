"""A recognizer that does not know a name writes it in lower case, as a word that Italian does not have."""

import re
from collections.abc import Iterable

from rapidfuzz import fuzz

from phone_ingest.privacy import lexicon
from phone_ingest.text.normalize import sound_of

LONG = 9  # letters, from which a word that is one letter from an ordinary word is taken for it
LIKE_THE_WRITTEN = 70  # percent
_WORDS = lexicon.is_ordinary, lexicon.is_place, lexicon.is_rare_word
_LETTERS = "abcdefgilmnoprstuvz"


def may_be_a_name(word: str, written: Iterable[str] = ()) -> bool:
    """`written` is what a transcript has about there, which is searched in its own right.

    >>> [may_be_a_name(word) for word in ("pellizzari.", "l'olio,", "ducchessa", "furosamente", "Torino", "xe")]
    [True, False, False, False, False, False]
    >>> may_be_a_name("picciriddu", ["u", "picciriddru"])
    False
    """
    lower_case = re.findall(r"\b[a-zà-ù]{4,}\b(?!['’])", word)
    unknown = [sound_of(part) for part in lower_case if not any(is_one(part) for is_one in _WORDS)]
    return any(
        not _is_a_slip(sound) and all(fuzz.ratio(sound, sound_of(other)) < LIKE_THE_WRITTEN for other in written)
        for sound in unknown
    )


def _is_a_slip(sound: str) -> bool:
    near = {sound}
    for at in range(len(sound)) if len(sound) >= LONG else ():
        near |= {sound[:at] + put + sound[at + taken :] for put in ("", *_LETTERS) for taken in (0, 1)}
    return not near.isdisjoint(lexicon.ordinary_sounds())
