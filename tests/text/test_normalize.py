import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from phone_ingest.text.normalize import normalize
from phone_ingest.text.numbers import cardinal
from phone_ingest.text.rules import RULES, SPELLING_RULES

CASES = [case for rule in (*RULES, *SPELLING_RULES) for case in rule.cases.items()]
PIECES = [word for written, _ in CASES for word in written.split()] + list("'’.,~<>-°%€ ") + ["ehm", "<unk>", "<eeh>"]


@pytest.mark.parametrize(("written", "spoken"), CASES)
def test_each_rule_s_cases(written, spoken):
    assert normalize(written) == spoken


def test_decomposed_accents_and_our_marks():
    assert normalize("Perche\u0301... ehm, <eeh> pa~ parlo <unk>") == "perché <ehm> <eeh> pa~ parlo <unk>"


@settings(max_examples=1_500)
@given(st.lists(st.sampled_from(PIECES) | st.text("aeièéú'lP1 .,"), max_size=8), st.sampled_from([" ", ""]))
def test_normalizing_twice_changes_nothing(pieces, joint):
    once = normalize(joint.join(pieces))
    assert normalize(once) == once


@settings(max_examples=500)
@given(st.lists(st.sampled_from(PIECES + [written for written, _ in CASES]), max_size=4), st.sampled_from([" ", ""]))
def test_no_rule_applies_without_what_it_needs(pieces, joint):
    for rule in (*RULES, *SPELLING_RULES):
        for text in (joint.join(pieces), joint.join(pieces).lower()):
            assert re.search(rule.needs, text) or not re.search(rule.pattern, text)


@given(st.text(max_size=60))
def test_any_text_gives_lower_case_words_with_no_digits_or_punctuation(text):
    assert not re.search(r"[0-9A-Z.,;:!?\"()]|  |^ | $", normalize(text))


def test_no_two_numbers_sound_alike_and_eighteen_keeps_its_vowel():
    words = [cardinal(str(number)) for number in range(3_000)]
    assert len(set(words)) == len(words)
    assert all(word.endswith("diciotto") for word in words[18::100])
