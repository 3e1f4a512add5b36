"""What is found in a recording, and what is cut from it."""

from collections import Counter
from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple

from phone_ingest.records.base import Fault, Reason, Record, digest
from phone_ingest.records.harvest import Protection, Text, TextKind
from phone_ingest.timeline import Span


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
    num_samples: int
    """In the FLAC. A randomized fragment is a little faster or slower than it was."""


class Dropped(NamedTuple):
    start: int
    end: int
    reason: Reason


class Personal(StrEnum):
    NAME = "name"
    ADDRESS = "address"
    MAIL = "mail"
    CODE = "code"
    PLACEHOLDER = "placeholder"
    UNHEARD = "unheard"
    """Speech that the recognizer did not make out, which could be anything."""


class Finding(NamedTuple):
    kind: Personal
    text: str


class Stretch(NamedTuple):
    """Speech between two pauses, as it was searched for personal data."""

    start: int
    end: int
    heard: str
    written: str
    findings: tuple[Finding, ...]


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
    protection: Protection = Protection.NONE
    disguise: bool = False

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


def losses_of(dropped: Iterable[Dropped]) -> tuple[Loss, ...]:
    totals: Counter[Reason] = Counter()
    for start, end, reason in dropped:
        totals[reason] += end - start
    return tuple(Loss(*total) for total in totals.most_common())


class Outcome(Record):
    """What became of an original, in brief: enough to plan and to count with."""

    content: str
    recipe: Recipe
    num_samples: int
    audio: str | None = None
    """The SHA-256 of its samples, which files that differ only in their tags share."""
    fault: Fault | None = None
    bundle: str | None = None
    """The object that holds its clips, end to end."""
    losses: tuple[Loss, ...] = ()
    remarks: tuple[str, ...] = ()

    @property
    def id(self) -> str:
        return digest(self.content, self.recipe.id)

    @property
    def cut(self) -> str:
        """Unlike its id, this changes when a takedown takes some of its clips."""
        return digest(self.id, self.bundle)

    @property
    def has_failed(self) -> bool:
        """Through no fault of the recording, so it is worth another try."""
        return self.fault is not None and self.fault.reason in (Reason.FAILED, Reason.UNPROTECTED)


class Screened(Outcome):
    """As much of an analysis as the steward's lists are applied to."""

    clips: tuple[Clip, ...] = ()
    stretches: tuple[Stretch, ...] = ()
    """Where it is anonymized, all the speech in its clips. Those that hold personal data are clips of their own."""


class Analysis(Screened):
    """What became of an original, sample by sample. Clips and dropped stretches tile the recording."""

    channel: int | None = None
    """The one channel taken, where mixing them would have cancelled the speech."""
    voices_are_channels: bool = False
    """Whether the channels did separate the speakers. Each clip is then from its speaker's own."""
    turns: tuple[Turn, ...] = ()
    dropped: tuple[Dropped, ...] = ()
    marks: tuple[int, ...] = ()
    """Its acoustic fingerprint."""


class Echo(Record):
    """Clips of one analysis whose audio is also in another. Where the other is itself, they are in a great many."""

    id: str
    analysis: str
    other: str
    content: str
    other_content: str
    clips: tuple[Span, ...]


class Screening(Record):
    """What an anonymized recording must leave out, given the steward's lists."""

    content: str
    basis: str
    """Names the analysis and the lists. It holds for no others."""
    stretches: tuple[Span, ...]
    clips: tuple[Span, ...]

    @staticmethod
    def basis_of(outcome: Outcome, lists: str) -> str:
        return digest(outcome.cut, lists)
