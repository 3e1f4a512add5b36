"""The list of recordings, for a page and for a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from phone_ingest.pipeline.standing import Standing
from phone_ingest.pipeline.status import HOUR, Accounts, State
from phone_ingest.records import Recording


class Line(NamedTuple):
    recording: Recording
    state: State
    why: str
    hours: float
    hours_released: float


def title_of(recording: Recording) -> str:
    return recording.description.title or recording.rights.title or recording.origin.rpartition("/")[2]


def lines(accounts: Accounts, among: Sequence[Standing], words: str = "", state: State | None = None) -> list[Line]:
    """Newest first."""
    found, wanted = [], words.casefold().split()
    for standing in reversed(among):
        recording, (its_state, fault) = standing.recording, accounts.state(standing)
        text = " ".join([title_of(recording), *recording.names, recording.description.channel or ""]).casefold()
        if state in (None, its_state) and all(word in text for word in wanted):
            hours = standing.num_samples / HOUR, accounts.released(standing) / HOUR
            found.append(Line(recording, its_state, fault.detail if fault else "", *hours))
    return found


def as_sheet(listed: Iterable[Line]) -> bytes:
    """CSV that Excel opens as UTF-8."""
    text = io.StringIO()
    sheet = csv.writer(text, quoting=csv.QUOTE_ALL)
    sheet.writerow(["title", "origin", "source", "harvested", "state", "why", "seconds", "seconds_released"])
    for recording, state, why, *hours in listed:
        cells = title_of(recording), recording.origin, recording.source, f"{recording.added_at:%Y-%m-%d}", state, why
        sheet.writerow([*map(_as_text, cells), *(round(amount * 3600) for amount in hours)])
    return text.getvalue().encode("utf-8-sig", "replace")


def _as_text(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula, and an Italian one starts a cell at each semicolon.

    >>> _as_text(" =1+1"), _as_text("a;@b"), _as_text("a - b")
    ("'=1+1", "a;'@b", 'a - b')
    """
    return re.sub(r"""(^|;)[\s"]*(?=[=+\-@＝＋－＠])""", r"\1'", " ".join(cell.split()))
