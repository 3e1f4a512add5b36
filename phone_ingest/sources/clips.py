"""CLIPS, from a folder or archive that the user holds. It has no open licence, so it is internal."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import ClassVar

from phone_ingest.errors import PhoneError, Unusable, counted
from phone_ingest.records import Description, Evidence, Person, Rights, Sex, TextKind
from phone_ingest.sources.base import Document, Item, Offers, Source, Visit
from phone_ingest.sources.operator import Operator
from phone_ingest.sources.trees import Entry, open_tree

RIGHTS = Rights(creator="The CLIPS project")
BYTES_A_SECOND = 44_100  # for each channel: 22,050 Hz, 16 bits
# For each sub-corpus: its style, and how its file names begin.
SUBCORPORA = {
    "RADIOTELEVISIVO": ("broadcast", ("RD", "TV")),
    "DIALOGICO": ("dialogue", ("DG",)),
    "LETTO": ("read", ("LF", "LM")),
    "ORTOFONICO": ("read", ("LP",)),
    "TELEFONICO": ("telephone", ("TL",)),
}
# For each city: its letter in file names, and its region.
CITIES = {
    "Bari": ("B", "Puglia"),
    "Bergamo": ("D", "Lombardia"),
    "Cagliari": ("C", "Sardegna"),
    "Catanzaro": ("H", "Calabria"),
    "Firenze": ("F", "Toscana"),
    "Genova": ("G", "Liguria"),
    "Lecce": ("L", "Puglia"),
    "Milano": ("M", "Lombardia"),
    "Napoli": ("N", "Campania"),
    "Palermo": ("P", "Sicilia"),
    "Parma": ("E", "Emilia-Romagna"),
    "Perugia": ("O", "Umbria"),
    "Roma": ("R", "Lazio"),
    "Torino": ("T", "Piemonte"),
    "Venezia": ("V", "Veneto"),
}
# A pair of speakers is a map or picture set, a number and a city's letter. Stems are upper-cased.
_DIALOGUE = re.compile(r"DG(?:MT|TD)(?P<pair>[A-Z]\d\d(?P<city>[A-Z]))(?:_?P(?P<who>[12]))?")
_READING = re.compile(r"L[FM]P(?P<who>[12])(?P<pair>[A-Z]\d\d(?P<city>[A-Z]))")
_PROFESSIONAL = re.compile(r"LP(?P<number>\d+)(?P<sex>[FM])")
_ON_AIR = re.compile(r"(?:RD|TV)[A-Z]{2}_?\d+(?P<city>[A-Z])")
_SPEAKER_LINE = re.compile(rb"^INp([12]):[^,\n]*,\s*([FM])\s*,\s*(\d{1,2})?", re.IGNORECASE | re.MULTILINE)


class Clips(Source):
    kind: ClassVar[str] = "clips"

    path: Path
    telephone: bool = False

    def offers(self, visit: Visit) -> Offers:
        with open_tree(self.path) as entries:
            texts = {_stem(entry): entry for entry in entries if entry.name.suffix.lower() == ".txt"}
            labels = {_stem(entry): entry for entry in entries if entry.name.suffix.lower() == ".wrd"}
            headers = {stem: list(_people_in_header(entry)) for stem, entry in texts.items()}
            stated = {person for header in headers.values() for person in header}
            versions = Counter(person.id for person in stated)
            agreed = {person.id: person for person in stated if versions[person.id] == 1}
            for entry in self._recordings(entries):
                description = _describe(entry, agreed | {person.id: person for person in headers.get(_stem(entry), ())})
                if visit.scope.has_id(entry.name.stem):
                    companions = [known[_stem(entry)] for known in (texts, labels) if _stem(entry) in known]
                    yield Item(
                        origin=entry.origin,
                        rights=RIGHTS,
                        description=description,
                        evidence=(Evidence(saw="a copy of CLIPS, which states no open licence", where=str(self.path)),),
                        fetch=entry.fetch,
                        documents=partial(_documents, companions),
                        seconds=entry.size / BYTES_A_SECOND / (2 if description.has_speaker_channels else 1),
                        size=entry.size,
                        path=entry.path,
                        stamp=" ".join(file.stamp for file in (entry, *companions)),
                    )

    def check(self, operator: Operator) -> str:
        with open_tree(self.path) as entries:
            return f"{counted(len(self._recordings(entries)), 'recording')} in {self.path}"

    def _recordings(self, entries: Sequence[Entry]) -> list[Entry]:
        audio = [entry for entry in entries if entry.name.suffix.lower() == ".wav"]
        if not audio:
            raise PhoneError(f"there is no WAV file in {self.path}")
        # The labelled folder repeats parts of the corpus folder, under names that extend the whole's.
        wholes = {_stem(entry) for entry in audio if not _is_labelled(entry)}
        return [
            entry
            for entry in audio
            if (self.telephone or _style(entry) != "telephone")
            and not (_is_labelled(entry) and wholes.intersection(_beginnings(_stem(entry))))
        ]


def _stem(entry: Entry) -> str:
    return entry.name.stem.upper()


def _beginnings(stem: str) -> list[str]:
    """Not those that stop within a number: part 18 is no part of part 1."""
    return [stem[:length] for length in range(1, len(stem) + 1) if not stem[length : length + 1].isdigit()]


def _folders(entry: Entry) -> list[str]:
    return [part.upper() for part in reversed(entry.name.parent.parts)]


def _is_labelled(entry: Entry) -> bool:
    return any(folder.startswith("ETICHETTATO") for folder in _folders(entry))


def _style(entry: Entry) -> str | None:
    by_folder = (SUBCORPORA[folder][0] for folder in _folders(entry) if folder in SUBCORPORA)
    by_name = (style for style, beginnings in SUBCORPORA.values() if _stem(entry).startswith(beginnings))
    return next(by_folder, None) or next(by_name, None)


def _people_in_header(entry: Entry) -> Iterator[Person]:
    if name := _DIALOGUE.match(_stem(entry)) or _READING.match(_stem(entry)):
        with suppress(Unusable):  # it is reported with its recording
            for who, sex, age in _SPEAKER_LINE.findall(entry.head(4_096)):
                yield Person(
                    id=f"{name['pair']}-p{who.decode()}", sex=_sex(sex.decode()), age=int(age) if age else None
                )


def _sex(letter: str) -> Sex:
    return Sex.FEMALE if letter.upper() == "F" else Sex.MALE


def _describe(entry: Entry, known: dict[str, Person]) -> Description:
    stem, people = _stem(entry), []
    name = _DIALOGUE.match(stem) or _READING.match(stem)
    if name:
        ids = [f"{name['pair']}-p{who}" for who in name["who"] or "12"]
        people = [known.get(id, Person(id=id)) for id in ids]
    elif professional := _PROFESSIONAL.match(stem):
        people = [Person(id=f"LP{professional['number']}{professional['sex']}", sex=_sex(professional["sex"]))]

    named = name or _ON_AIR.match(stem)
    by_folder = (folder.title() for folder in _folders(entry) if folder.title() in CITIES)
    by_letter = (city for city, (letter, _) in CITIES.items() if named and letter == named["city"])
    city = next(by_folder, None) or next(by_letter, None)
    return Description(
        language="it",
        style=_style(entry),
        title=entry.name.stem,
        work=f"clips:{name['pair']}" if name else None,
        city=city,
        region=CITIES[city][1] if city else None,
        people=tuple(people),
        is_solo=len(people) == 1 and _style(entry) == "read",
        # Which channel is p1 is not stated, so the channels part the voices without naming them.
        has_speaker_channels=len(people) == 2,
    )


def _documents(companions: Sequence[Entry]) -> list[Document]:
    return [
        Document(TextKind.TRANSCRIPT, entry.name.suffix.lower(), entry.origin, entry.read()) for entry in companions
    ]
