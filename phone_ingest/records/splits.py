"""What is held out for dev and test, and what is kept out of train for their sake."""

from datetime import datetime
from enum import StrEnum
from typing import Literal, NamedTuple

from pydantic import Field

from phone_ingest.records.base import Record, digest, now
from phone_ingest.timeline import Span

Split = Literal["train", "dev", "test"]
Firmness = Literal["none", "provisional", "frozen"]


class Held(Record):
    """A recording's clips in dev or test."""

    content: str
    split: Split
    clips: tuple[Span, ...]
    split_basis: str = ""
    """Names its analysis and description when it was drawn."""
    stays_internal: bool = False
    """It was frozen as internal, and a later right must not add it to the public sets."""


class Draw(Record):
    """The one choice of dev and test, for both areas."""

    held: tuple[Held, ...] = ()
    hours_with_text: float = 0
    """When it was made. It is made again when that has changed enough, unless it is frozen."""
    at: datetime = Field(default_factory=now)
    is_frozen: bool = False

    @property
    def id(self) -> str:
        return digest(*((one.content, one.split, one.clips) for one in self.held))

    @property
    def firmness(self) -> Firmness:
        return "frozen" if self.is_frozen else "provisional" if self.held else "none"


class Shared(StrEnum):
    """What a clip has in common with dev or test."""

    RECORDING = "recording"
    WORK = "work"
    SPEAKER = "speaker"
    VOICE = "voice"
    SENTENCE = "sentence"


class KeptOut(NamedTuple):
    start: int
    end: int
    shares: Shared


class Allotment(Record):
    """The split of one analysis, and those of its clips that are in none."""

    content: str
    analysis: str
    basis: str
    """Names all that it was worked out from."""
    split: Split = "train"
    kept_out: tuple[KeptOut, ...] = ()
    names_a_held_voice: bool = False
    """A voice that is known to be somebody's sounds like one in dev or test."""
