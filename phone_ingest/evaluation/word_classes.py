"""Word classes: the Morph-it! lexicon says which a word can have, and its neighbours choose among them."""

import gzip
import json
import re
from collections.abc import Sequence
from enum import StrEnum
from functools import cache
from importlib.resources import files

from phone_ingest.evaluation.rates import is_disfluency
from phone_ingest.text.numbers import digits_in_words


class WordClass(StrEnum):
    NOUN = "noun"
    VERB = "verb"
    ADJECTIVE = "adjective"
    ADVERB = "adverb"
    FUNCTION_WORD = "function word"
    DISFLUENCY = "disfluency"


NOUN, VERB, ADJECTIVE, ADVERB, FUNCTION_WORD, DISFLUENCY = WordClass
# Very common words that the lexicon lacks, or lists under a class that is rare for them.
_SETTLED = {
    **dict.fromkeys(("non", "più", "meno", "molto", "ancora", "solo", "proprio", "sì", "no", "là", "lì"), ADVERB),
    **dict.fromkeys(("bene", "ora", "allora", "subito", "forse", "fuori", "insieme", "poco", "tanto"), ADVERB),
    **dict.fromkeys(("è", "sono", "era", "sei", "sia", "essere", "avere"), VERB),
    **dict.fromkeys(("cosa", "causa", "via", "rispetto", "guai"), NOUN),
}
_ARTICLE = re.compile(r"un[oa]?|i|il|gli|l[oae]?|(?:a|da|de|ne|su)(?:i|gli|l|ll[oae]?)|(?:quest|quell?)[oaie]?|ogni")
_BEFORE_VERB = re.compile(r"non|che|chi|[mtcvs]i?|ne|li|io|tu|egli|lui|lei|noi|voi")
_CLITICS = re.compile(r"(?:[mtcvs]i|gli|(?:[mtcvs]e|glie)?(?:l[oaie]|ne))$")
_SHORT_IMPERATIVE = re.compile(r"(?!fatti)(?:di|da|fa|sta|va)(?:mmi|tti|cci|(?:mme|tte|cce|l|n)(?:l[oaie]|ne))")
_INFLECTED = re.compile(r"(?:[aei]vi|[aiu]ti|s[st]i)$")  # as in "parlavi", "parlati" and "parlassi"


def word_classes(words: Sequence[str]) -> list[WordClass]:
    """A word with an elision, such as "dell'acqua", has the class of its last part.

    >>> print(*word_classes("<ehm> chi porta dell'acqua non apre la porta rossa".split()), sep=", ")
    disfluency, function word, verb, noun, adverb, verb, function word, noun, adjective
    """
    parts = [_parts(word) for word in words if not is_disfluency(word)]
    spoken, classes = [part for word in parts for part in word], list[WordClass]()
    for word, before, after in zip(spoken, ["", *spoken], [*spoken[1:], ""], strict=False):
        classes.append(_choose(word, before, classes[-1] if classes else None, after))
    in_order = iter(classes)
    heads = iter([[next(in_order) for _ in word][-1] for word in parts])
    return [DISFLUENCY if is_disfluency(word) else next(heads) for word in words]


def has_clitic(verb: str) -> bool:
    """
    >>> [has_clitic(verb) for verb in ("portarglielo", "guardandoli", "dimmi", "prendilo", "parlo", "mettevi")]
    [True, True, True, True, False, False]
    """
    verb, verbs = _parts(verb)[-1], _table("verb")
    if _SHORT_IMPERATIVE.fullmatch(verb):
        return True
    if (host := _CLITICS.sub("", verb)) == verb or len(host) < 3 or _INFLECTED.search(verb):
        return False
    forms = (f"{host}e", f"{host}re") if host.endswith("r") else (host,)  # an infinitive loses its ending
    return any(verbs[form] == verbs.get(verb, verbs[form]) for form in forms if form in verbs)


def _parts(word: str) -> list[str]:
    return re.split(r"(?<=\w)'(?=\w)", word.lower())


def _choose(word: str, before: str, class_before: WordClass | None, after: str) -> WordClass:
    can_be = _candidates(word)
    if _ARTICLE.fullmatch(before) or before in _table("det"):
        noun_follows = _candidates(after) & {NOUN, ADJECTIVE} == {NOUN}
        order = (ADJECTIVE, NOUN, ADVERB) if noun_follows else (NOUN, ADJECTIVE, ADVERB)
    elif _BEFORE_VERB.fullmatch(before) or _table("aux").get(before) in ("essere", "avere"):
        order = (ADVERB, VERB, ADJECTIVE)
    elif class_before is NOUN:
        is_participle = VERB in can_be and re.search("[aiu]t[oaie]$", word)
        order = (ADVERB, VERB, NOUN) if is_participle or _ARTICLE.fullmatch(after) else (ADVERB, ADJECTIVE, VERB)
    elif class_before is ADVERB:
        order = (ADVERB, ADJECTIVE, VERB)
    else:
        order = (VERB, ADVERB, NOUN) if word.endswith(("are", "ere", "ire")) else (ADVERB, NOUN, ADJECTIVE)
    return next(choice for choice in (*order, *WordClass) if choice in can_be)


def _candidates(word: str) -> set[WordClass]:
    if word in _SETTLED:
        return {_SETTLED[word]}
    closed = ("adp", "det", "pron", "other")
    if digits_in_words(word) or any(form in _table(name) for form in (word, f"{word}'") for name in closed):
        return {FUNCTION_WORD}
    tables = {NOUN: "noun", VERB: "verb", ADJECTIVE: "adj", ADVERB: "adv"}
    if listed := {word_class for word_class, name in tables.items() if word in _table(name)}:
        return listed
    # Most of what it lacks are names.
    return {ADVERB if word.endswith("mente") else VERB if has_clitic(word) else NOUN}


@cache
def _table(name: str) -> dict[str, str]:
    """From each form to its lemma. The package has its accents encoded twice."""
    packed = files("spacy_lookups_data").joinpath("data", f"it_lemma_lookup_{name}.json.gz").read_bytes()
    lemmas: dict[str, str] = json.loads(gzip.decompress(packed))
    return {form.encode("latin-1", "replace").decode(errors="replace"): lemma for form, lemma in lemmas.items()}
