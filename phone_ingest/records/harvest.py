"""Recordings as their sources give them."""

import re
from datetime import datetime
from enum import StrEnum

from pydantic import Field

from phone_ingest.records.base import Fault, Record, now

BUILT = "folder"
"""The source of what `build` brings in."""
ON_THE_WEB = re.compile("^https?://")


class Area(StrEnum):
    PUBLIC = "public"
    INTERNAL = "internal"


class Pool(StrEnum):
    """Audio under compatible terms. Pools never share a shard."""

    OPEN = "open"
    SHARE_ALIKE = "share-alike"
    NON_COMMERCIAL = "non-commercial"
    NON_COMMERCIAL_SHARE_ALIKE = "non-commercial-share-alike"
    INTERNAL = "internal"

    @property
    def area(self) -> Area:
        return Area.INTERNAL if self is Pool.INTERNAL else Area.PUBLIC


class Protection(StrEnum):
    NONE = "none"
    ANONYMIZE = "anonymize"
    RANDOMIZE = "randomize"
    BOTH = "both"

    @property
    def anonymizes(self) -> bool:
        return self in (Protection.ANONYMIZE, Protection.BOTH)

    @property
    def randomizes(self) -> bool:
        return self in (Protection.RANDOMIZE, Protection.BOTH)


class Author(Record):
    name: str
    role: str
    died: int | None


class Rights(Record):
    """The terms under which a recording came to us, as its source states them."""

    license: str | None = None
    creator: str | None = None
    title: str | None = None
    link: str | None = None
    """With the creator and the title, what a public credit says."""
    authors: tuple[Author, ...] = ()
    """Of a text that is read aloud, whose copyright may outlast the licence's word."""
    objection: str | None = None
    """Why it may not be used at all, short of an agreement."""
    agreement: str | None = None
    """The one under which it was donated."""
    protection: Protection = Protection.NONE
    allows_voiceprints: bool = True


class Evidence(Record):
    saw: str
    where: str
    when: datetime = Field(default_factory=now)


class Sex(StrEnum):
    FEMALE = "female"
    MALE = "male"
    OTHER = "other"


class Person(Record):
    id: str
    """Unique within the source."""
    sex: Sex | None = None
    age: int | None = None
    region: str | None = None
    channel: int | None = None


class Description(Record):
    """What a source says about a recording. Unknown values stay unknown."""

    language: str | None = None
    style: str | None = None
    title: str | None = None
    work: str | None = None
    """The book, sitting or session that it is part of."""
    channel: str | None = None
    """Who uploaded it."""
    city: str | None = None
    region: str | None = None
    people: tuple[Person, ...] = ()
    is_solo: bool = False
    """The source vouches that its one person is the only speaker."""
    has_notices: bool = False
    """It opens and closes with LibriVox's spoken notice."""
    has_speaker_channels: bool = False
    """Each of two speakers may have an audio channel of their own."""


class TextKind(StrEnum):
    BOOK = "book"
    OCR = "ocr"
    SUBTITLES = "subtitles"
    AUTOMATIC_CAPTIONS = "automatic_captions"
    TRANSCRIPT = "transcript"
    MACHINE = "machine"


class Text(Record):
    """A text that is kept among the originals."""

    kind: TextKind
    suffix: str
    origin: str
    content: str


class Work(Record):
    id: str
    text: Text | None
    """None where its source was asked and has none."""
    supplied_by: str | None = None


class Recording(Record):
    """A file as it was found at one place. Other bytes at the same place are another recording."""

    id: str
    source: str
    """Its name in the settings, which stays private."""
    kind: str
    origin: str
    stamp: str
    """Changes when the file does, and is cheaper to learn than its content."""
    content: str | None
    """The SHA-256 of the original, which names it in the store. What was refused unseen has none."""
    expected_samples: int
    """The header's word, good only for planning."""
    rights: Rights
    description: Description
    evidence: tuple[Evidence, ...] = ()
    texts: tuple[Text, ...] = ()
    former_texts: tuple[str, ...] = ()
    """The contents of the transcripts that it has had and no longer has, for a takedown to find."""
    fault: Fault | None = None
    is_gone: bool = False
    """It is no longer where it was. If the same audio has turned up elsewhere, what was stated there holds."""
    added_at: datetime = Field(default_factory=now)
    stated_at: datetime = Field(default_factory=now)
    """When these rights were last stated."""

    @property
    def texts_ever(self) -> set[str]:
        return {*self.former_texts, *(text.content for text in self.texts)}

    @property
    def is_on_the_web(self) -> bool:
        return bool(ON_THE_WEB.match(self.origin))

    @property
    def title(self) -> str:
        return self.description.title or self.rights.title or self.origin.rpartition("/")[2]

    @property
    def names(self) -> list[str]:
        """What a steward may call it by."""
        return [name for name in (self.origin, self.description.work, self.source) if name]
