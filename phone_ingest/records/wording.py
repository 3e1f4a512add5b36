"""The words of a recording, as they are searched."""

from typing import NamedTuple

from phone_ingest.records.base import Record
from phone_ingest.timeline import Span


class Said(NamedTuple):
    """A word that has no times of its own has those of its clip or stretch."""

    text: str
    start: int
    end: int
    spelt: str
    sound: str
    """In capitals where the spelling is in doubt."""


class Wording(Record):
    """Only what is said in the recording's clips."""

    clips: tuple[Span, ...] = ()
    written: tuple[Said, ...] = ()
    heard: tuple[Said, ...] = ()
    unheard: tuple[Span, ...] = ()
    """The clips that have no transcript, and that the best recognizer has yet to hear in full."""


class IndexEntry(Record):
    """As much of a wording as tells whether it is worth opening."""

    content: str
    basis: str
    """Names the analysis. It holds for no other."""
    unheard_samples: int
    spellings: str
    sounds: str
