"""The typed records that the stages hand to each other and the catalogue keeps."""

import hashlib
import uuid
from datetime import UTC, datetime
from enum import StrEnum
from typing import NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from phone_ingest.timeline import Span

BUILT = "folder"
"""The source of what `build` brings in."""


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


def digest(*parts: object) -> str:
    """A stable name for these values."""
    return hashlib.sha256("\0".join(map(str, parts)).encode()).hexdigest()[:32]


def now() -> datetime:
    return datetime.now(UTC)


class Reason(StrEnum):
    """Why audio is not in a release. Every second that is not has exactly one."""

    # A stretch of a recording
    NO_SPEECH = "no_speech"
    OVERLAP = "overlap"
    UNSURE_VOICE = "unsure_voice"
    NEAR_OTHER_VOICE = "near_other_voice"
    TOO_SHORT = "too_short"
    NO_PAUSE = "no_pause"
    NOTICE = "notice"
    UNUSABLE_SOUND = "unusable_sound"
    # Either
    OTHER_LANGUAGE = "other_language"
    DUPLICATE = "duplicate"
    # A whole recording
    EMPTY = "empty"
    NOT_AUDIO = "not_audio"
    TRUNCATED = "truncated"
    DAMAGED = "damaged"
    SILENT = "silent"
    TOO_LONG = "too_long"
    UNREADABLE = "unreadable"
    TOO_LARGE = "too_large"
    UNAVAILABLE = "unavailable"
    LICENCE = "licence"
    REFUSED = "refused"
    IN_REVIEW = "in_review"
    UNPROTECTED = "unprotected"
    FAILED = "failed"
    PENDING = "pending"


class Fault(Record):
    """Why a whole recording stays out: for counting, and for a person to read."""

    reason: Reason
    detail: str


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
    fault: Fault | None = None
    is_gone: bool = False
    """It is no longer where it was. If the same audio has turned up elsewhere, what was stated there holds."""
    added_at: datetime = Field(default_factory=now)
    stated_at: datetime = Field(default_factory=now)
    """When these rights were last stated."""

    @property
    def names(self) -> list[str]:
        """What a steward may call it by."""
        return [name for name in (self.origin, self.description.work, self.source) if name]


class Turn(NamedTuple):
    start: int
    end: int
    voice: int


class Word(NamedTuple):
    text: str
    start: int
    end: int


class Passage(Record):
    """What is said in a stretch of audio."""

    text: str
    origin: TextKind
    speaker: str | None = None
    """As the transcript names them."""
    score: float | None = None
    """The recognizer's mean log probability for it. A trusted transcript has none, and no word times."""
    words: tuple[Word, ...] = ()


class Quality(NamedTuple):
    snr_db: float
    loudness_lufs: float
    clipping: float
    bandwidth_hz: int


class Clip(NamedTuple):
    """A stretch of one voice, and where its FLAC lies in the recording's bundle."""

    start: int
    end: int
    voice: int
    offset: int
    size: int
    quality: Quality
    passage: Passage | None


class Dropped(NamedTuple):
    start: int
    end: int
    reason: Reason


class Voiceprints(StrEnum):
    USED = "used"
    FORBIDDEN = "forbidden"
    UNAVAILABLE = "unavailable"


class Brief(Record):
    """What is known of a recording that decides how it is analysed."""

    language: str | None = None
    texts: tuple[Text, ...] = ()
    by_channel: bool = False
    has_notices: bool = False

    @property
    def spoken(self) -> str:
        """The language to recognize it in."""
        return self.language or "it"


class Recipe(Record):
    """The settings and models that decide a recording's clips."""

    engine: str
    models: tuple[str, ...]
    voiceprints: Voiceprints
    segmentation: str
    ipu_pause_s: float
    makes_transcripts: bool = False
    brief: Brief = Brief()

    @property
    def id(self) -> str:
        return digest(self.model_dump_json())


class Loss(NamedTuple):
    reason: Reason
    num_samples: int


class Outcome(Record):
    """What became of an original, in brief: enough to plan and to count with."""

    content: str
    recipe: Recipe
    num_samples: int
    fault: Fault | None = None
    bundle: str | None = None
    """The object that holds its clips, end to end."""
    losses: tuple[Loss, ...] = ()
    remarks: tuple[str, ...] = ()

    @property
    def has_failed(self) -> bool:
        """Through no fault of the recording, so it is worth another try."""
        return self.fault is not None and self.fault.reason is Reason.FAILED


class Analysis(Outcome):
    """What became of an original, sample by sample. Clips and dropped stretches tile the recording."""

    channel: int | None = None
    """The one channel taken, where mixing them would have cancelled the speech."""
    voices_are_channels: bool = False
    """Whether the channels did separate the speakers. Each clip is then from its speaker's own."""
    turns: tuple[Turn, ...] = ()
    clips: tuple[Clip, ...] = ()
    dropped: tuple[Dropped, ...] = ()
    marks: tuple[int, ...] = ()
    """Its acoustic fingerprint."""


class Echo(Record):
    """Clips of one bundle whose audio is also in another."""

    id: str
    bundle: str
    other: str
    clips: tuple[Span, ...]


class Act(StrEnum):
    HEARD = "heard"
    APPROVED = "approved"
    REFUSED = "refused"
    LIFTED = "lifted"
    NAMED_VOICE = "named_voice"


class Decision(Record):
    """Something that a steward did. None is ever changed or removed."""

    id: str = Field(default_factory=lambda: uuid.uuid4().hex)
    subject: str
    """A recording's id, or for a refusal one of its names."""
    act: Act
    about: str = ""
    """The question that it answers, or the analysis whose voice it names. It holds for no other."""
    by: str
    why: str = ""
    voice: int | None = None
    person: str | None = None
    at: datetime = Field(default_factory=now)


class Note(Record):
    """A small JSON value that runs hand on to each other."""

    name: str
    value: str


class Member(NamedTuple):
    """The private lineage of a released sample."""

    key: str
    recording: str
    edition: str
    """Names the clips and the metadata that the recording had when it was packed."""
    pool: Pool
    license: str | None
    start: int
    end: int


class ShardLineage(Record):
    url: str
    members: tuple[Member, ...]
