"""Errors whose message is meant for the user. Any other exception is a bug."""

import errno
import tempfile

from phone_ingest.records import Fault, Reason


class PhoneError(Exception):
    """Stops the command, with one line that says why."""

    may_be_repaired = False


class ModelUnavailable(PhoneError):
    """A model is neither in the models folder nor to be had from the hub."""


class Transient(PhoneError):
    """May pass: it is retried, and then left for the next run."""


class Paused(PhoneError):
    """A service wants us gone for a while. Its source stops, and loses nothing."""

    def __init__(self, message: str, seconds: float = 3600) -> None:
        super().__init__(message)
        self.seconds = seconds


class Unusable(PhoneError):
    """Terminal for one recording: it is recorded, never retried, and the rest goes on."""

    def __init__(self, reason: Reason, detail: str, num_samples: int = 0) -> None:
        super().__init__(reason, detail, num_samples)
        self.num_samples = num_samples
        self.fault = Fault(reason=reason, detail=detail)

    def __str__(self) -> str:
        return self.fault.detail


def is_disk_full(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


def one_line(error: BaseException) -> str:
    if is_disk_full(error):
        # A write to an open file does not name it. The store reports its own.
        where = getattr(error, "filename", None) or f"{tempfile.gettempdir()} (TMPDIR), or the output"
        return f"no space is left for {where}: free some"
    return " ".join(str(error).split()) or type(error).__name__


def counted(count: int, noun: str) -> str:
    """
    >>> counted(1, "new recording"), counted(1200, "shard")
    ('1 new recording', '1,200 shards')
    """
    return f"{count:,} {noun}{'s' * (count != 1)}"
