import csv
import io
from contextlib import suppress
from dataclasses import replace

import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from phone_ingest.errors import PhoneError
from phone_ingest.sources.sheet import Row, read_sheet

CLEAN = [
    ["file", "speaker", "sex", "age", "region", "style", "transcript"],
    ["perché.wav", "città 1", "female", "34", "Valle d'Aosta", "read", "Sì, è così; l’ho “detto”"],
    ["due.wav", "7", "male", "", "Emilia-Romagna", "dialogue", ""],
]
EXPECTED = [
    Row(0, "perché.wav", "città 1", "female", 34, "Valle d'Aosta", "read", "Sì, è così; l’ho “detto”"),
    Row(0, "due.wav", "7", "male", None, "Emilia-Romagna", "dialogue"),
]
ITALIAN = [
    ["Registrazioni dell'università, 2026", "", "", "", "", "", "", ""],
    [],
    ["Nome file", "PARLANTE", "Sesso (M/F)", " Età ", "Regione", "Stile", "Trascrizione", "Note"],
    ["perché.wav", "CITTÀ 1", "F", "34,0", "VALLE D’AOSTA", "Lettura", CLEAN[1][6], "€"],
    ["", "", "", "", "", "", "", ""],
    ["due.wav ", "7", "Maschio", "n.d.", "emilia romagna", "intervista", "-", ""],
]


@pytest.fixture
def read(tmp_path):
    def run(data):
        (tmp_path / "sheet").write_bytes(data)
        return [replace(row, line=0) for row in read_sheet(tmp_path / "sheet")]

    return run


def as_csv(rows, delimiter=",", encoding="utf-8", ending="\r\n"):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator=ending).writerows(rows)
    return text.getvalue().encode(encoding)


@pytest.mark.parametrize("rows", [CLEAN, ITALIAN], ids=["clean", "italian"])
@pytest.mark.parametrize(
    "saved_as",
    [(",", "utf-8", "\n"), (";", "cp1252"), (";", "utf-8-sig"), ("\t", "utf-16"), (",", "cp1252", "\r")],
    ids=str,
)
def test_however_it_was_saved_a_sheet_reads_the_same(read, rows, saved_as):
    assert read(as_csv(rows, *saved_as)) == EXPECTED


def test_a_workbook_reads_the_same(read):
    workbook, data = openpyxl.Workbook(), io.BytesIO()
    workbook.active.append(["Istruzioni"])
    sheet = workbook.create_sheet()
    for row in ITALIAN:
        sheet.append([None, *({"34,0": 34, "7": 7}.get(cell, cell) for cell in row)])
    workbook.save(data)
    assert read(data.getvalue()) == EXPECTED


def test_a_merged_cell_holds_for_all_its_rows(read):
    workbook, data = openpyxl.Workbook(), io.BytesIO()
    for row in (["file", "speaker"], ["a.wav", "p1"], ["b.wav"]):
        workbook.active.append(row)
    workbook.active.merge_cells("B2:B3")
    workbook.save(data)
    assert [row.speaker for row in read(data.getvalue())] == ["p1", "p1"]


def test_a_value_that_is_not_understood_stays_unknown_and_is_named(read):
    (row,) = read(b"file;sesso;eta;regione\na.wav;?x?y;1990;via del Porto 3\n")
    assert (row.sex, row.age, row.region) == (None, None, None)
    assert sorted(complaint.split()[0] for complaint in row.complaints) == ["age", "region", "sex"]


@pytest.mark.parametrize(
    ("data", "cause"), [(b"", "no column named file"), (b"file,sex,sesso\n", "two columns for sex")]
)
def test_a_sheet_that_cannot_be_used_says_why(read, data, cause):
    with pytest.raises(PhoneError, match=cause):
        read(data)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.binary(max_size=200), st.sampled_from([b"", b"file;age\n", b"PK\3\4"]))
def test_any_bytes_give_rows_or_a_message(read, data, start):
    with suppress(PhoneError):
        assert all(row.age is None or 0 <= row.age < 120 for row in read(start + data))
