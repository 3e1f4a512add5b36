"""Standard Italian pronunciation in SAMPA: eSpeak NG's, brought into one fixed inventory.

Each word is said on its own, so it has a stress even where a sentence would take it away.
"""

import os
import re
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from phone_ingest.text.normalize import PLACEHOLDER, UNINTELLIGIBLE

if TYPE_CHECKING:
    from piper.phonemize_espeak import EspeakPhonemizer

STRESS, SILENCE, BOUNDARY = "1", "sil", "|"
VOWELS = ("i", "e", "E", "a", "O", "o", "u")
_CONSONANTS = "j w p b t d k g ts dz tS dZ f v s z S m n J ng nf l L r"
UNITS = frozenset((*VOWELS, *(vowel + STRESS for vowel in VOWELS), *_CONSONANTS.split(), SILENCE))
LONGEST_WORD = 100  # letters; a recognizer that is stuck writes longer ones

# As IPA and then SAMPA. The sounds of foreign words become the nearest Italian ones.
_ITALIAN = "ɛ:E ɔ:O ɪ:i ʊ:u ɡ:g ɾ:r ŋ:n tʃ:tS dʒ:dZ ʃ:S ɲ:J ʎ:L"
_FOREIGN = "ʒ:dZ θ:t ð:d x:k ɹ:r ʁ:r y:u ø:e œ:E ə:e ɜ:E æ:E ɐ:a ɑ:a ʌ:a ɒ:O"
_FROM_IPA = {unit: unit for unit in UNITS - {"ng", "nf", SILENCE} if unit.islower()}
_FROM_IPA |= dict(pair.split(":") for pair in f"{_ITALIAN} {_FOREIGN}".split())
_SOUND = re.compile(f"(ˈ?)({'|'.join(sorted(_FROM_IPA, key=len, reverse=True))})(ː?)")
_NOT_LATIN = re.compile("[^A-Za-z0-9'À-ÖØ-öø-ž]")  # eSpeak would read out the names of other letters and signs
_VOWEL = f"[{''.join(VOWELS)}]"
# eSpeak writes these now one way and now another, or not at all.
_RULES = [
    (re.compile(pattern), phones)
    for pattern, phones in (
        (r"\b(J|L|S) \1\b", r"\1"),  # they are long wherever they can be
        (rf"\bi (?={_VOWEL})", "j "),
        (rf"\bu (?={_VOWEL})", "w "),
        (rf"\bj\b(?! {_VOWEL}| w)", "i"),
        (rf"\bw\b(?! {_VOWEL}| j)", "u"),
        (r"\bn(?= [kg]\b)", "ng"),
        (r"\b[nm](?= [fv]\b)", "nf"),
    )
]


def sampa(normalized: str) -> str:
    """
    >>> sampa("<ehm> anche l'inferno")
    'e1 m | a1 ng k e | l i nf f E1 r n o'
    """
    return f" {BOUNDARY} ".join(" ".join(phones) for word in normalized.split() if (phones := phones_of(word)))


@lru_cache(2**17)
def phones_of(word: str) -> tuple[str, ...]:
    """Of a normalized word. A long consonant is written twice, and what was not made out has no phones."""
    if word in (UNINTELLIGIBLE, PLACEHOLDER):
        return ()
    if re.fullmatch("<[mh]+>", word):  # eSpeak would spell it out
        return ("m",)
    sentences = _espeak().phonemize("it", _NOT_LATIN.sub("", word)[:LONGEST_WORD])
    phones = []
    for stress, sound, length in _SOUND.findall("".join(sound for sentence in sentences for sound in sentence)):
        unit = _FROM_IPA[sound]
        phones += [unit + STRESS * bool(stress)] if unit in VOWELS else [unit] * (1 + bool(length))
    said = " ".join(phones)
    for pattern, replacement in _RULES:
        said = pattern.sub(replacement, said)
    return tuple(said.split())


def without_stress(phones: Iterable[str]) -> tuple[str, ...]:
    return tuple(phone.removesuffix(STRESS) for phone in phones)


def syllable_nuclei(phones: Sequence[str]) -> list[str]:
    """
    >>> syllable_nuclei(phones_of("causa")), syllable_nuclei(phones_of("paese"))
    (['a1', 'a'], ['a', 'e1', 'e'])
    """
    plain = without_stress(phones)
    return [
        phone
        for phone, unit, before in zip(phones, plain, (None, *plain), strict=False)
        if unit in VOWELS and not (phone in ("i", "u") and before in VOWELS)
    ]


@cache
def _espeak() -> "EspeakPhonemizer":
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Piper imports ONNX Runtime, perhaps before `models` has said so
    from piper.phonemize_espeak import EspeakPhonemizer

    return EspeakPhonemizer()
