import pytest

from phone_ingest.errors import PhoneError
from phone_ingest.privacy.lists import MOST_BYTES, Lists, read_list
from phone_ingest.records import Finding, Personal, Stretch


def barred(lists, *heard, written="", findings=()):
    stretches = [Stretch(n, n + 1, text, written, findings) for n, text in enumerate(heard)]
    return [stretch.start for stretch in lists.barred(stretches)]


@pytest.mark.parametrize("heard", ["alla Cascina Belvedere.", "CASCINA BEL VEDERE", "la cascina belvedede"])
def test_a_denied_entry_is_found_however_it_was_spelt(heard):
    assert barred(Lists(deny=("cascina Belvedere",)), "prima", heard, "dopo") == [1]


def test_an_entry_is_found_across_a_pause_and_in_a_transcript_but_not_within_a_word():
    lists = Lists(deny=("cascina Belvedere", "Pina"))
    assert barred(lists, "alla cascina", "Belvedere ieri", "una spina") == [0, 1]
    assert barred(lists, "la spina", written="la Pina") == [0]


def test_the_allow_list_frees_exactly_what_it_names_and_never_what_is_denied_or_unheard():
    dante = (Finding(Personal.NAME, "Dante,"),)
    assert barred(Lists(allow=("dante",)), "Dante", findings=dante) == []
    assert barred(Lists(allow=("dante",)), "Dante Rossi", findings=(Finding(Personal.NAME, "Dante Rossi"),)) == [0]
    assert barred(Lists(allow=("dante",), deny=("dante",)), "Dante", findings=dante) == [0]
    assert barred(Lists(allow=("dante",)), "Dante", findings=(*dante, Finding(Personal.UNHEARD, ""))) == [0]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_list_reads_the_same_however_it_was_saved(tmp_path, encoding):
    (path := tmp_path / "deny.txt").write_bytes(
        '# soprannomi\r\n Niccolò  Rè \r\n\r\n"Pina"  # zia\r\n'.encode(encoding)
    )
    assert read_list(path) == ("Niccolò Rè", "Pina")


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("Pina\nGino, Lia", "line 2: .* one entry on each line"),
        ("王", "Latin letters"),
        ("a" * MOST_BYTES * 2, "too long"),
    ],
    ids=["commas", "script", "size"],
)
def test_a_list_that_would_not_match_is_refused(tmp_path, text, complaint):
    (path := tmp_path / "deny.txt").write_text(text)
    with pytest.raises(PhoneError, match=complaint):
        read_list(path)
