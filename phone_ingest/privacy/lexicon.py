"""What a word is in Italian, out of context: a given name, a place, or an ordinary word."""

import re
from collections import Counter
from functools import cache, lru_cache
from importlib import import_module

from phone_ingest.text.normalize import normalize, sound_of
from phone_ingest.text.numbers import digits_in_words

EVERYDAY = 5_000  # uses in the spelling list's corpus, from which a name is more likely a word
_CLITICS = re.compile(r"(?:(?<=r)|(?<=ndo))(?:[mtcvs]i|gli|(?:[mtcvs]e|glie)?(?:l[oaie]|ne))$")
# Whose given names are met in Italy.
_LOCALES = ("it_IT", "es_ES", "fr_FR", "ro_RO", "en_US", "de_DE", "pt_PT")
_REGIONS = """
    abruzzo basilicata calabria campania emilia romagna friuli lazio liguria lombardia marche molise piemonte puglia
    sardegna sicilia toscana trentino umbria aosta veneto europa africa asia america oceania alpi appennini
    mediterraneo adriatico tirreno londra parigi berlino madrid vienna bruxelles mosca pechino
"""
_INSTITUTIONS = """
    stato stati governo senato camera corte consiglio parlamento repubblica regno costituzione presidente ministro
    ministero premier comune provincia regione paese nazione unione partito commissione procura tribunale polizia
    chiesa papa università istituto natale pasqua internet nord sud est ovest terra lei egli ella
"""


def is_institution(word: str) -> bool:
    """Such words get a capital out of respect."""
    return word.lower() in _INSTITUTIONS.split()


def is_given_name(word: str) -> bool:
    return word.lower() in _names(_LOCALES)


def is_italian_name(word: str) -> bool:
    return word.lower() in _names(_LOCALES[:1])


def is_surname(word: str) -> bool:
    return word.lower() in _names(_LOCALES[:1], "last_names")


def is_place(word: str) -> bool:
    return word.lower() in _places()


@lru_cache(2**16)
def is_ordinary(word: str) -> bool:
    """
    >>> [is_ordinary(word) for word in ("Guardandoli", "cuor", "rosa", "Giovanni", "Bertolucci")]
    [True, True, True, False, False]
    """
    if word.endswith(("'", "’")) or digits_in_words(word.lower()):
        return True
    spelt, counts = normalize(word.lower()).strip("<>~"), _counts()
    if is_given_name(spelt):
        return counts[spelt] >= EVERYDAY
    # Speech and older books drop a final vowel, and verbs take pronouns on.
    stems = spelt, _CLITICS.sub("", spelt)
    return not spelt.isalpha() or any(stem + vowel in counts for stem in stems for vowel in _lost_vowels(stem))


def is_rare_word(word: str) -> bool:
    """In a larger list of forms, which has no frequencies to tell a name from a word by."""
    from simplemma import is_known

    return is_known(word, "it") and not (is_given_name(word) or is_surname(word))


@cache
def ordinary_sounds() -> frozenset[str]:
    return frozenset(sound_of(word) for word in _counts() if not (is_given_name(word) or is_surname(word)))


def _lost_vowels(stem: str) -> tuple[str, ...]:
    return ("", "e", "o") if stem.endswith(tuple("lmnr")) else ("",)


@cache
def _counts() -> Counter[str]:
    from spellchecker import SpellChecker

    return Counter(SpellChecker("it").word_frequency.dictionary)


@cache
def _names(locales: tuple[str, ...], kind: str = "first_names") -> frozenset[str]:
    providers = (import_module(f"faker.providers.person.{locale}").Provider for locale in locales)
    return frozenset(name.lower() for provider in providers for name in getattr(provider, kind))


@cache
def _places() -> frozenset[str]:
    from faker.providers.address.it_IT import Provider

    # Not every village: thousands of them are surnames too.
    return frozenset(name.lower() for name in (*Provider.states, *Provider.countries, *_REGIONS.split()))
