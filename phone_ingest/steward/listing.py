"""The list of recordings, for a page and for a spreadsheet."""

import csv
import io
import re
from datetime import datetime
from typing import NamedTuple

import pyarrow as pa

from phone_ingest.pipeline.status import HOUR, Accounts, State
from phone_ingest.store import database


class Line(NamedTuple):
    id: str
    title: str
    origin: str
    source: str
    added_at: datetime
    state: State
    why: str
    hours: float
    hours_released: float


def listed(accounts: Accounts, with_secrets: bool, words: str = "", state: State | None = None) -> pa.Table:
    """With the fields of `Line`, newest first."""
    sql = f"""
        SELECT id, title, origin, source, added_at, state, if(state = 'released', '', detail),
            num_samples / {HOUR}, released / {HOUR}
        FROM accounts WHERE is_news AND ($with_secrets OR NOT is_secret) AND state = coalesce($state, state)
            AND NOT EXISTS (
                FROM words
                WHERE NOT contains(lower(concat_ws(' ', title, origin, work, source, channel)), lower(value)))
        ORDER BY added_at DESC, origin DESC
    """
    return accounts.query(
        sql, with_secrets=with_secrets, words=database.listed(words.split()), state=state and state.value
    )


def lines(table: pa.Table) -> list[Line]:
    return list(map(Line._make, database.tuples(table)))


def as_sheet(table: pa.Table) -> bytes:
    """CSV that Excel opens as UTF-8."""
    text = io.StringIO()
    sheet = csv.writer(text, quoting=csv.QUOTE_ALL)
    sheet.writerow(["title", "origin", "source", "harvested", "state", "why", "seconds", "seconds_released"])
    for _, title, origin, source, added_at, state, why, *hours in lines(table):
        cells = title, origin, source, f"{added_at:%Y-%m-%d}", state, why
        sheet.writerow([*map(_as_text, cells), *(round(amount * 3600) for amount in hours)])
    return text.getvalue().encode("utf-8-sig", "replace")


def _as_text(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula, and an Italian one starts a cell at each semicolon.

    >>> _as_text(" =1+1"), _as_text("a;@b"), _as_text("a - b")
    ("'=1+1", "a;'@b", 'a - b')
    """
    return re.sub(r"""(^|;)[\s"]*(?=[=+\-@＝＋－＠])""", r"\1'", " ".join(cell.split()))
