"""A donor's folder, with an optional sheet, under a named agreement."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

from phone_ingest.errors import PhoneError, counted
from phone_ingest.records import Description, Evidence, Person, Rights, TextKind, digest
from phone_ingest.sources.base import Document, Item, Offers, Problem, Source, Visit
from phone_ingest.sources.folder import TRANSCRIPTS, find_files, local_item, origin_of, stem_key, transcripts_by_stem
from phone_ingest.sources.operator import Operator
from phone_ingest.sources.sheet import SUFFIXES, Row, read_sheet

_FILE_NAME = re.compile(r"\.(txt|srt|vtt|textgrid|eaf|docx?|odt|rtf|pdf)$", re.IGNORECASE)


class Donation(Source):
    kind: ClassVar[str] = "donation"
    is_mirrored: ClassVar[bool] = True

    path: Path
    agreement: str
    sheet: Path | None = None
    """By default, the only CSV or XLSX in the folder."""

    def offers(self, visit: Visit) -> Offers:
        files = []
        for file in find_files(self.path, with_transcripts=True):
            # A link in somebody else's archive could bring any of our files under their agreement.
            if file.resolve().is_relative_to(self.path.resolve()):
                files.append(file)
            else:
                yield Problem(
                    origin_of(file), "it is a link to outside the donation, and was left out", is_failure=False
                )
        audio = [file for file in files if file.suffix.lower() not in (*TRANSCRIPTS, *SUFFIXES)]
        recordings = _Finder(self.path, audio)
        texts = _Finder(self.path, [file for file in files if file.suffix.lower() in TRANSCRIPTS])

        text_by_line: dict[int, Path | None] = {}
        sheet, rows = self._sheet(files), defaultdict(list)
        for row in read_sheet(sheet) if sheet else ():
            rows[recordings.find(row.file, row.complaints)].append(row)
            if row.transcript and _FILE_NAME.search(row.transcript):
                text_by_line[row.line], row.transcript = texts.find(row.transcript, row.complaints), None
            yield from (
                Problem(f"{sheet}, row {row.line}", complaint, is_failure=False) for complaint in row.complaints
            )

        evidence = Evidence(saw=f"donated under the agreement {self.agreement}", where=str(self.path))
        beside = transcripts_by_stem(files)
        for file in audio:
            if visit.scope.has_id(file.name, file.stem):
                named = [path for row in rows[file] if (path := text_by_line.get(row.line))]
                transcripts = named or beside[stem_key(file)]
                item = local_item(file, Rights(agreement=self.agreement), self._describe(file, rows[file]), transcripts)
                yield _with_typed_text(replace(item, evidence=(evidence,)), rows[file], str(sheet))

    def check(self, operator: Operator) -> str:
        offers = list(self.offers(Visit(operator)))
        if problems := [offer for offer in offers if isinstance(offer, Problem)]:
            raise PhoneError(f"{problems[0].origin}: {problems[0].detail} (1 of {len(problems)})")
        return f"{counted(len(offers), 'file')} in {self.path}"

    def _sheet(self, files: Sequence[Path]) -> Path | None:
        sheets = [self.sheet] if self.sheet else [file for file in files if file.suffix.lower() in SUFFIXES]
        if len(sheets) > 1:
            raise PhoneError(f"{sheets[0].name} and {sheets[1].name} could both be the sheet: name one as `sheet`")
        return sheets[0] if sheets else None

    def _describe(self, file: Path, rows: Sequence[Row]) -> Description:
        people: dict[str, Person] = {}
        for row in rows:
            # With no label a person is known by their facts, in this file alone, however the rows are sorted.
            facts = [str(fact) for fact in (row.sex, row.age, row.region, row.channel) if fact is not None]
            name = row.speaker or " ".join([origin_of(file.relative_to(self.path)), *facts])
            while not row.speaker and name in people:
                name += "+"
            if row.speaker or facts or len(rows) > 1:
                people[name] = Person(id=name, sex=row.sex, age=row.age, region=row.region, channel=row.channel)
        style = next((row.style for row in rows if row.style), None)
        return Description(
            language="it",
            style=style,
            people=tuple(people.values()),
            is_solo=len(people) == 1 and style in ("read", "monologue"),
            has_speaker_channels=any(person.channel is not None for person in people.values()),
        )


def _with_typed_text(item: Item, rows: Sequence[Row], sheet: str) -> Item:
    """A transcript cell may hold the words themselves."""
    if not (text := "\n".join(row.transcript for row in rows if row.transcript)):
        return item
    typed = Document(TextKind.TRANSCRIPT, ".txt", sheet, text.encode())
    return replace(item, documents=lambda: [*item.documents(), typed], stamp=f"{item.stamp} {digest(text)}")


class _Finder:
    """Finds the file that a cell names, whatever its letter case, its slashes, and the folders or ending left out."""

    def __init__(self, root: Path, files: Sequence[Path]) -> None:
        self._by_path, self._by_name = defaultdict(list), defaultdict(list)
        for file in files:
            for path in {file, file.with_suffix("")}:
                self._by_path[_key(origin_of(path.relative_to(root)))].append(file)
            for name in {file.name, file.stem}:
                self._by_name[_key(name)].append(file)

    def find(self, cell: str, complaints: list[str]) -> Path | None:
        parts = _key(cell).split("/")
        # The donor's own machine may have had more folders in front.
        tails = ("/".join(parts[start:]) for start in range(len(parts)))
        found = next(filter(None, map(self._by_path.get, tails)), None) or self._by_name.get(_key(cell), [])
        if len(found) == 1:
            return found[0]
        complaints.append(f"{cell!r} could be {found[0]} or {found[1]}" if found else f"there is no file {cell!r}")
        return None


def _key(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).casefold().replace("\\", "/").replace("’", "'").split())
