"""What is worked out from the other tables, and kept so that a night need not work it out again."""

from datetime import datetime

from pydantic import ConfigDict

from phone_ingest.records.analysis import Loss
from phone_ingest.records.base import Reason, Record
from phone_ingest.records.harvest import Area, Pool, Protection
from phone_ingest.timeline import Span


class Entry(Record):
    """As much of a recording's standing as is summed or searched over the whole corpus."""

    id: str
    basis: int
    """Names all that it was worked out from. It holds for nothing else."""

    # What it is called
    origin: str
    source: str
    kind: str
    work: str | None
    channel: str | None
    title: str
    style: str | None
    added_at: datetime
    content: str | None
    audio: str | None
    agreements: tuple[str, ...]
    """That cover it, or that it was donated under."""
    people: tuple[str, ...]
    """Their public ids."""
    speakers: tuple[str, ...]
    """All else that a takedown may ask for its speakers by: SOURCE:PERSON, and how their own ids begin."""

    # Its terms
    pool: Pool | None
    license: str | None
    protection: Protection
    disguise: bool
    credit: str
    barred: tuple[Span, ...]
    is_banned: bool
    is_secret: bool
    awaits_review: bool

    # Its accounts
    area: Area | None
    """That it belongs in."""
    edition: str
    reason: Reason
    detail: str
    """Why it belongs in none, or else why it may not be there yet."""
    num_samples: int
    releasable_samples: int
    losses: tuple[Loss, ...]
    remarks: tuple[str, ...]
    is_copy: bool
    is_replaced: bool
    is_broken: bool
    lacks_voiceprint_model: bool

    # What there is to do
    cut: str | None
    """Names its analysis, as far as takedowns have left it."""
    needs_analysis: bool
    awaits_voiceprints: bool
    needs_screening: bool
    has_voiceprints: bool
    may_have_forbidden_voiceprints: bool

    # For the splits
    analysis: str | None
    split_basis: str
    has_text: bool
    samples_to_split: int

    # For searching
    may_have_words: bool
    samples_to_search: int | None
    """None unless it may be searched."""
    awaits_search: bool


class Voices(Record):
    """A copy of one recording's voiceprints, so that all can be compared without a request for each."""

    model_config = ConfigDict(ser_json_bytes="base64")

    content: str
    cut: str
    vectors: bytes
    """For each voice that was heard, in half precision, the vector whose products are likenesses."""
