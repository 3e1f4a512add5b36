"""What stewards decide, and what runs hand on to each other."""

import uuid
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from pydantic import Field

from phone_ingest.records.base import Record, now
from phone_ingest.timeline import Span


class Act(StrEnum):
    HEARD = "heard"
    APPROVED = "approved"
    REFUSED = "refused"
    LIFTED = "lifted"
    NAMED_VOICE = "named_voice"
    IMPORTED = "imported"
    PUBLISHED = "published"
    FROZE = "froze"


class Decision(Record):
    """Something that a steward did. Only a takedown removes one."""

    id: str = Field(default_factory=lambda: uuid.uuid4().hex)
    subject: str
    """A recording's id, one of its names, or a release."""
    act: Act
    about: str = ""
    """The question that it answers, or the analysis whose voice it names. It holds for no other."""
    by: str
    why: str = ""
    voice: int | None = None
    person: str | None = None
    at: datetime = Field(default_factory=now)


class Cut(Record):
    """What a takedown erases of one original."""

    content: str
    num_samples: int
    """Of the whole recording."""
    spans: tuple[Span, ...] | None = None
    """None for all of it."""
    people: tuple[str, ...] = ()
    """The bans of the people whose speech these spans are."""
    personal: tuple[Span, ...] = ()
    """What anonymizing left out of the rest. The transcript that may have shown it is erased, so it stays out."""

    @property
    def erased_samples(self) -> int:
        return sum(min(end, self.num_samples) - start for start, end in self.spans) if self.spans else self.num_samples


class Companion(NamedTuple):
    """A fragment that shared a sample with an erased one. Mixed again, it would show which fragments those were."""

    analysis: str
    start: int
    end: int


class Share(NamedTuple):
    """What an export took of one shard. The shard's lineage outlives its release, and tells which audio that is."""

    url: str
    taken: str | None
    """In hexadecimal, a bit for each of its keys in their order. None for all."""


class Exported(Record):
    """A copy of released audio that left the store."""

    id: str = Field(default_factory=lambda: uuid.uuid4().hex[:12])
    at: datetime = Field(default_factory=now)
    by: str
    host: str
    folder: str
    format: str


class Export(Exported):
    """Its filter is not kept, since that may quote a name."""

    shares: tuple[Share, ...]


class Unreached(Exported):
    """An export that holds audio which a takedown erases. Somebody must delete it there."""

    samples: int


class Receipt(Record):
    """That a takedown took place. Of what it erased, only hashes and times are kept."""

    id: str = Field(default_factory=lambda: uuid.uuid4().hex[:12])
    at: datetime = Field(default_factory=now)
    by: str
    reason: str
    kind: str
    """What it was asked by, such as `speaker`."""
    follows: str | None = None
    """The earlier takedown, where this one erased audio of it that turned up again."""
    bans: tuple[str, ...] = ()
    """Keyed hashes of the names that are not harvested again."""
    cuts: tuple[Cut, ...] = ()
    companions: tuple[Companion, ...] = ()
    exports: tuple[Unreached, ...] = ()
    finished_at: datetime | None = None


class Takedown(Receipt):
    marks: tuple[tuple[int, ...], ...] = ()
    """For each cut, the fingerprint by which other encodings of the recording are known."""
    texts_begin: tuple[str, ...] = ()
    """How the contents of the erased transcripts begin: enough for a backup to find them, and too little to guess."""


class Note(Record):
    """A small JSON value that runs hand on to each other."""

    name: str
    value: str
