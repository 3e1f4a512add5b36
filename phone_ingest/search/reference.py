"""How well a search does, against what is known to be said."""

import csv
import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from phone_ingest.errors import PhoneError
from phone_ingest.records import Record
from phone_ingest.search.query import Query
from phone_ingest.search.words import words_of
from phone_ingest.textfile import decode_text
from phone_ingest.timeline import RATE, Span, merged, overlaps, samples


class Utterance(NamedTuple):
    span: Span
    spelt: list[str]

    def count(self, query: Query) -> int:
        return sum(self.spelt[at : at + len(query.spelt)] == query.spelt for at in range(len(self.spelt)))


class Measures(Record):
    """A share is None where there is nothing to take it of."""

    occurrences: int
    found: int
    false_alarms: int
    precision: float | None
    recall: float | None
    false_alarms_an_hour: float
    """Of all the queries together."""


Reference = Mapping[str, Sequence[Utterance]]
"""By origin."""


def read_reference(path: Path, lengths: Mapping[str, int]) -> Reference:
    """`lengths` has the store's origins. A row without times is the whole of its recording."""
    rows = csv.DictReader(decode_text(path.read_bytes()).split("\n"), delimiter="\t", quoting=csv.QUOTE_NONE)
    reference = defaultdict(list)
    for row in rows:
        where = f"{path}, line {rows.line_num}"
        if not row.get("file") or row.get("text") is None:
            raise PhoneError(f"{where}: a reference has the columns `file` and `text`, with tabs between them")
        origin = row["file"] if row["file"] in lengths else os.path.abspath(path.parent / row["file"])  # noqa: PTH100
        if origin not in lengths:
            raise PhoneError(f"{where}: nothing in the store has the origin {origin}")
        try:
            start, end = (samples(float(row[name])) if row.get(name) else None for name in ("start_s", "end_s"))
        except (ValueError, OverflowError) as error:
            raise PhoneError(f"{where}: `start_s` and `end_s` are seconds, such as 90.5") from error
        span = Span(start or 0, lengths[origin] if end is None else end)
        if span.length < 0:
            raise PhoneError(f"{where}: it ends before it starts")
        reference[origin].append(Utterance(span, [word.spelt for word in words_of(row["text"])]))
    if not any(utterance.span.length for utterances in reference.values() for utterance in utterances):
        raise PhoneError(f"{path} lists no audio")
    return dict(reference)


def measure(reference: Reference, hits: Iterable[tuple[Query, Sequence[tuple[str, Span]]]]) -> Measures:
    """Each occurrence answers for one hit that overlaps its row. A hit outside every row cannot be judged."""
    occurrences = found = false_alarms = 0
    for query, places in hits:
        left = {origin: [utterance.count(query) for utterance in said] for origin, said in reference.items()}
        occurrences += sum(map(sum, left.values()))
        for origin, span in places:
            rows = [n for n, row in enumerate(reference.get(origin, ())) if overlaps([row.span], *span)]
            if having := [n for n in rows if left[origin][n]]:
                left[origin][having[0]] -= 1
                found += 1
            elif rows:
                false_alarms += 1
    length = sum(span.length for said in reference.values() for span in merged(utterance.span for utterance in said))
    return Measures(
        occurrences=occurrences,
        found=found,
        false_alarms=false_alarms,
        precision=found / (found + false_alarms) if found + false_alarms else None,
        recall=found / occurrences if occurrences else None,
        false_alarms_an_hour=false_alarms / (length / RATE / 3600),
    )
