"""What all records share."""

import hashlib
from datetime import UTC, datetime
from enum import StrEnum

from pydantic import BaseModel, ConfigDict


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
    PERSONAL = "personal"
    RANDOMIZED = "randomized"
    # Either
    UNMIXED = "unmixed"
    HELD_OUT = "held_out"
    TAKEN_DOWN = "taken_down"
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
