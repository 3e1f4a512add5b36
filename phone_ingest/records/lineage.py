"""Where released samples came from."""

from typing import NamedTuple

from phone_ingest.records.base import Record
from phone_ingest.records.harvest import Pool, Protection


class Member(NamedTuple):
    """The private lineage of a released sample, or of one fragment of it."""

    key: str
    recording: str
    edition: str
    """Names the clips and the metadata that the recording had when it was packed."""
    pool: Pool
    license: str | None
    protection: Protection
    disguised: bool
    start: int
    end: int
    num_samples: int
    """As released."""


class ShardLineage(Record):
    url: str
    members: tuple[Member, ...]
