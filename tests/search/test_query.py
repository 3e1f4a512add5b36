import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from phone_ingest.errors import PhoneError
from phone_ingest.records import Wording
from phone_ingest.search import index
from phone_ingest.search.query import LEAST_CONFIDENCE, Query
from phone_ingest.search.reference import measure, read_reference
from phone_ingest.search.words import as_heard, as_written, text_of, words_of
from phone_ingest.timeline import RATE, Span
from tests.invented import SYLLABLES

ANYWHERE = Span(0, RATE)


def found(query, words):
    return [(text_of(words[a:b]), confidence) for a, b, confidence in Query(query).matches(words, LEAST_CONFIDENCE)]


@pytest.mark.parametrize(
    ("query", "text", "words"),
    [
        ("ARCO", "tiro con l’arco.", "arco."),
        ("perché no", "E perchè no?", "perchè no?"),
        ("diciotto anni", "ha 18 anni", "18 anni"),
        ("D'Angelo", "il signor d’Angelo", "d’Angelo"),
    ],
)
def test_the_same_words_are_found_however_they_are_typed(query, text, words):
    assert found(query, as_written(text, ANYWHERE)) == [(words, 1)]


@pytest.mark.parametrize("misheard", ["pelizzari", "Pellissari", "pelli zzari", "Bellizzari", "luisapellizzari"])
def test_a_misheard_name_is_found_with_less_confidence(misheard):
    ((words, confidence),) = found("Pellizzari", as_heard(f"con la signora {misheard} ieri", ANYWHERE))
    assert (words, confidence < 1) == (misheard, True)


def test_another_word_is_not_found_unless_the_recognizer_was_unsure_of_it():
    assert found("cavallo", as_written("un cavalli in campagna", ANYWHERE)) == []
    assert found("cavallo", as_heard("cavalli", ANYWHERE, 0.9)) == []
    assert found("cavallo", as_heard("cavalli", ANYWHERE, 0.2))


@pytest.mark.parametrize("query", ["", " ?! ", "李", "<anon>", "parola " * 30])
def test_a_query_that_cannot_be_searched_for_is_refused(query):
    with pytest.raises(PhoneError):
        Query(query)


WORD = st.lists(st.sampled_from(SYLLABLES), min_size=1, max_size=3).map("".join)


@settings(max_examples=60)
@given(st.lists(WORD, min_size=1, max_size=4), st.integers(0, 23), st.sampled_from(["", "a", "z", " "]), st.booleans())
def test_the_index_leads_to_every_slip_that_the_query_matches(words, at, put, replaces):
    query = Query(text := " ".join(words))
    at %= len(text)
    said = as_heard(f"zucchero {text[:at]}{put}{text[at + replaces :]} zucchero", ANYWHERE, 0)
    entries = pa.Table.from_pylist([dict(index.entry_of("it", "", Wording(heard=said)))])
    confidences = [match.confidence for match in query.matches(said, LEAST_CONFIDENCE)]
    assert bool(index.spelling(query, entries)) == (1 in confidences)
    assert not confidences or index.sounding(query, entries)["it"] >= LEAST_CONFIDENCE


def test_each_occurrence_answers_for_one_hit(tmp_path):
    rows = "file\tstart_s\tend_s\ttext\na.wav\t0\t900\tIl mare, il mare e l'arco\na.wav\t900\t1800\tNiente\n"
    (path := tmp_path / "reference.tsv").write_text(rows)
    origin = str(tmp_path / "a.wav")
    reference = read_reference(path, {origin: 3600 * RATE})
    assert reference[origin][0].spelt == [word.spelt for word in words_of("il mare il mare e l' arco")]
    hits = [(origin, Span(at * RATE, at * RATE + 1)) for at in (1, 2, 3, 1000, 2000)]
    assert dict(measure(reference, [(Query("mare"), hits), (Query("arco"), [])])) == {
        "occurrences": 3,
        "found": 2,
        "false_alarms": 2,
        "precision": 0.5,
        "recall": 2 / 3,
        "false_alarms_an_hour": 4,
    }


@pytest.mark.parametrize(
    "rows", ["", "id words\na b", "file\ttext\nb\tno", "file\ttext\tend_s\na\tno\tinf", "file\ttext\tstart_s\na\tno\t9"]
)
def test_a_wrong_reference_is_named(tmp_path, rows):
    (path := tmp_path / "reference.tsv").write_text(rows)
    with pytest.raises(PhoneError, match=r"reference\.tsv"):
        read_reference(path, {"a": RATE})
