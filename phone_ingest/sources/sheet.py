"""A donor's sheet of who speaks in which file: CSV or XLSX, in English or Italian, as people really save it."""

import csv
import io
import re
import unicodedata
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook

from phone_ingest.errors import PhoneError, one_line
from phone_ingest.records import Sex
from phone_ingest.sources.limits import MAX_TEXT_BYTES, check_size, read_document
from phone_ingest.textfile import decode_text

SUFFIXES = (".csv", ".tsv", ".xlsx")
Table = list[list[str]]


def _by_synonym(names: dict[str, str]) -> dict[str, str]:
    return {
        _plain(synonym): meaning for meaning, synonyms in names.items() for synonym in (meaning, *synonyms.split(","))
    }


def _plain(text: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", text.casefold()))


_COLUMNS = _by_synonym(
    {
        "file": "file name,nome file,nome del file,audio,file audio,registrazione",
        "speaker": "speaker id,parlante,locutore",
        "sex": "gender,sesso,genere",
        "age": "età,anni",
        "region": "regione",
        "style": "stile",
        "transcript": "trascrizione,testo,text",
        "channel": "canale",
    }
)
_SEXES = _by_synonym(
    {"female": "f,femmina,femminile,donna,woman", "male": "m,maschio,maschile,uomo,man", "other": "x,altro"}
)
_CHANNELS = _by_synonym({"1": "left,l,sinistro,sinistra,sx", "2": "right,r,destro,destra,dx"})
_STYLES = _by_synonym(
    {
        "read": "letto,lettura",
        "dialogue": "dialog,dialogo,dialogico,conversation,conversazione,interview,intervista",
        "monologue": "monologo,lecture,lezione,racconto",
        "broadcast": "radio,tv,radiotelevisivo",
        "telephone": "telefono,telefonico",
    }
)
_REGIONS = _by_synonym(
    dict.fromkeys(["Abruzzo", "Basilicata", "Calabria", "Campania", "Emilia-Romagna", "Lazio", "Liguria", "Marche"], "")
    | dict.fromkeys(["Molise", "Umbria", "Veneto"], "")
    | {"Lombardia": "Lombardy", "Piemonte": "Piedmont", "Puglia": "Apulia", "Sardegna": "Sardinia", "Sicilia": "Sicily"}
    | {"Toscana": "Tuscany", "Friuli-Venezia Giulia": "Friuli", "Valle d'Aosta": "Val d'Aosta,Aosta Valley"}
    | {"Trentino-Alto Adige": "Trentino,Alto Adige", "Ticino": "Canton Ticino"}
)
_UNKNOWN = {"", "na", "nd", "null", "none", "unknown", "sconosciuto"}


@dataclass
class Row:
    line: int
    file: str
    speaker: str | None = None
    sex: Sex | None = None
    age: int | None = None
    region: str | None = None
    style: str | None = None
    transcript: str | None = None
    channel: int | None = None
    """From 0."""
    complaints: list[str] = field(default_factory=list)


def read_sheet(path: Path) -> list[Row]:
    """A value that is not understood stays unknown, with a complaint on its row."""
    try:
        data = read_document(path.open("rb"))
        tables = list(_workbook_tables(data) if zipfile.is_zipfile(io.BytesIO(data)) else _text_tables(data))
    except (PhoneError, OSError, CalamineError, csv.Error, zipfile.BadZipFile) as error:
        raise PhoneError(f"cannot read the sheet {path}: {one_line(error)}") from error
    # Title rows come before the header, and a wrong delimiter gives a header with fewer columns.
    headers = ((_columns(cells), table, line) for table in tables for line, cells in enumerate(table[:50], 1))
    found = [header for header in headers if "file" in header[0]]
    if not found:
        raise PhoneError(f"the sheet {path} has no column named file")
    columns, table, header_line = max(found, key=lambda header: sum(map(bool, header[0])))
    if repeated := {name for name in columns if name and columns.count(name) > 1}:
        raise PhoneError(f"the sheet {path} has two columns for {repeated.pop()}")
    body = enumerate(table[header_line:], header_line + 1)
    rows = [_row(line, columns, cells) for line, cells in body if any(cells) and _columns(cells) != columns]
    for above, row in pairwise(rows):
        row.file = row.file or above.file  # a file's further speakers
    return rows


def _workbook_tables(data: bytes) -> Iterator[Table]:
    check_size(sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist()), MAX_TEXT_BYTES)
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
    for name in workbook.sheet_names:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=True)
        cells = sheet.to_python(skip_empty_area=False)
        # A cell merged downwards holds for each of its rows.
        for (top, column), (bottom, _) in sheet.merged_cell_ranges or ():
            for row in cells[top + 1 : bottom + 1]:
                row[column : column + 1] = cells[top][column : column + 1]
        # Excel holds every number as a float.
        yield [
            [_tidy(str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)) for cell in row]
            for row in cells
        ]


def _text_tables(data: bytes) -> Iterator[Table]:
    text = decode_text(data)
    for delimiter in ",;\t|":
        lines = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        yield [[_tidy(cell) for cell in cells] for cells in lines]


def _tidy(cell: str) -> str:
    return unicodedata.normalize("NFC", " ".join(re.sub("[\ufeff\u200b\x1a]", "", cell).split()))


def _columns(cells: Sequence[str]) -> list[str | None]:
    return [_COLUMNS.get(_plain(re.sub(r"\(.*\)", "", cell))) for cell in cells]


def _row(line: int, columns: Sequence[str | None], cells: Sequence[str]) -> Row:
    values = {name: cell for name, cell in zip(columns, cells, strict=False) if name and _plain(cell) not in _UNKNOWN}
    row = Row(line, dict(zip(columns, cells, strict=False)).get("file", ""), transcript=values.get("transcript"))
    if any(cells[len(columns) :]):
        return Row(line, row.file, complaints=["it has more cells than the header, so its values were not used"])

    def understood(name: str, meanings: dict[str, str]) -> str | None:
        meaning = meanings.get(_plain(values[name])) if name in values else None
        if name in values and not meaning:
            row.complaints.append(f"{name} {values[name]!r} is not one of {', '.join(sorted(set(meanings.values())))}")
        return meaning

    # Only known words pass, since these become public and a cell may hold anything.
    sex, channel = understood("sex", _SEXES), understood("channel", _CHANNELS)
    row.sex, row.channel = Sex(sex) if sex else None, int(channel) - 1 if channel else None
    row.region, row.style = understood("region", _REGIONS), understood("style", _STYLES)
    row.speaker = values.get("speaker", "").casefold() or None
    if years := re.fullmatch(r"0*(\d{1,2}|1[01]\d)(?:[.,]\d+)? ?(?:anni|years)?", values.get("age", ""), re.IGNORECASE):
        row.age = int(years[1])
    elif "age" in values:
        row.complaints.append(f"age {values['age']!r} is not a number of years")
    return row
