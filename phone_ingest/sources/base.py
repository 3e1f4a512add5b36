"""What a source is: a page of settings that can list what it has. The harvest does the rest."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, MutableMapping
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from pydantic import PositiveFloat

from phone_ingest.errors import PhoneError
from phone_ingest.records import Description, Evidence, Fault, Protection, Record, Rights, TextKind
from phone_ingest.sources.operator import Operator


class Document(NamedTuple):
    """A text as it was fetched."""

    kind: TextKind
    suffix: str
    origin: str
    data: bytes


@dataclass(frozen=True)
class Item:
    """A recording on offer. Nothing is downloaded until the gate has seen its rights."""

    origin: str
    rights: Rights
    description: Description
    fetch: Callable[[Path], Path]
    """Given an empty folder, returns the audio file. Raises `Unusable` if there will never be one."""
    evidence: tuple[Evidence, ...] = ()
    seconds: float = 0
    size: int = 0
    stamp: str = ""
    """Changes when the audio does. Empty where it never does."""
    documents: Callable[[], list[Document]] = list
    """Its transcripts or captions."""
    path: Path | None = None
    """Where it already is on disk, so that its length can be read without fetching it."""
    fault: Fault | None = None
    """Why it is of no use, where the listing already shows that."""


@dataclass(frozen=True)
class Book:
    """The text that the recordings of one work were read from."""

    work: str
    fetch: Callable[[], Document | None]


@dataclass(frozen=True)
class Problem:
    """Something for the operator to know, after which the source goes on."""

    origin: str
    detail: str
    is_failure: bool = True
    """Whether work was left undone, for the next harvest to try again."""


Offer = Item | Book | Problem
Offers = Generator[Offer, None, None]


@dataclass(frozen=True)
class Scope:
    """What a backfill asks for. Both dates are included."""

    since: date | None = None
    until: date | None = None
    ids: frozenset[str] = frozenset()

    def __post_init__(self) -> None:
        if self.since and self.until and self.since > self.until:
            raise PhoneError(f"the dates run backwards: {self.since} is after {self.until}")

    def has_date(self, day: date) -> bool:
        return (self.since or day) <= day <= (self.until or day)

    def has_id(self, *names: str) -> bool:
        return not self.ids or not self.ids.isdisjoint(names)


@dataclass(frozen=True)
class Visit:
    """What a source is given for one harvest."""

    operator: Operator
    scope: Scope = Scope()
    is_settled: Callable[[str], bool] = lambda name: False
    """Whether an origin, or a work's text, needs nothing more."""
    memory: MutableMapping[str, Any] = field(default_factory=dict)
    """JSON values kept between harvests, to spare requests. Losing them loses nothing else."""


class Source(Record, ABC):
    """Its fields are its section of `phone.toml`."""

    kind: ClassVar[str]
    share_of_goal: ClassVar[float | None] = None
    """Its cap where `max_hours` is not set."""
    is_mirrored: ClassVar[bool] = False
    """Whether what it no longer offers is withdrawn."""

    max_hours: PositiveFloat | None = None
    protect: Protection = Protection.NONE
    """Where no agreement says."""

    @abstractmethod
    def offers(self, visit: Visit) -> Offers:
        """Lazily, and only within the scope. Raises `PhoneError` where the whole source fails."""

    @abstractmethod
    def check(self, operator: Operator) -> str:
        """One quick request, for `doctor`. Returns what it found."""
