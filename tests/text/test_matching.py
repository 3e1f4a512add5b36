import random

from hypothesis import given, settings
from hypothesis import strategies as st

from phone_ingest.text.formats import Cue
from phone_ingest.text.matching import Script
from phone_ingest.timeline import Span


def test_lone_punctuation_stays_with_its_word():
    script = Script([Cue("", "» Ecco » , disse — 3 volte")])
    assert script.words == ["» Ecco » ,", "disse —", "3", "volte"]
    assert [script.is_break(word) for word in range(5)] == [True, True, True, False, True]


@settings(max_examples=40)
@given(st.integers(0, 10_000))
def test_misheard_sentences_are_found_in_any_order_and_others_are_not(seed):
    chance = random.Random(seed)

    def sentence():
        words = ("".join(chance.choice("bcdfglmnprstvz") + chance.choice("aeiou") for _ in range(3)) for _ in range(10))
        return Cue("", " ".join(words) + ".")

    script, chosen = Script(sentence() for _ in range(300)), chance.sample(range(300), 5)
    places = [Span(10 * number, 10 * number + 10) for number in chosen]
    heard = ["".join("a" if at % 13 == 6 else letter for at, letter in enumerate(script.sound(*p))) for p in places]
    assert script.locate([Script([sentence()]).sound(0, 10), *heard, ""]) == [None, *places, None]
