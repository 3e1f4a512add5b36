"""Which originals need analysing, and how they divide into batches. It takes no model to say."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

from phone_ingest.pipeline.judging.briefs import brief_of, may_be_cut
from phone_ingest.pipeline.judging.ledger import Ledger
from phone_ingest.pipeline.judging.standing import Standing
from phone_ingest.pipeline.status import HOUR
from phone_ingest.records import Brief, Record
from phone_ingest.settings import Settings
from phone_ingest.sources.youtube_info import video_id_in
from phone_ingest.store import layout
from phone_ingest.store.database import tuples
from phone_ingest.store.store import Store


class Batch(NamedTuple):
    """The originals whose checksums lie between two, both included.

    It names no recording, so its worker goes by the rights and takedowns of the hour in which it runs.
    """

    first: str = ""
    last: str = "g"

    def __str__(self) -> str:
        return f"{self.first}..{self.last}"

    @classmethod
    def named(cls, name: str) -> Self:
        return cls(*name.split(".."))


EVERYTHING = Batch()


class Redo(Record):
    """The recordings to analyse again, where today's settings and models are not those that cut them."""

    sources: frozenset[str] = frozenset()
    ids: frozenset[str] = frozenset()
    """As a harvest takes them, or origins or works."""

    def chosen(self, ledger: Ledger, batch: Batch = EVERYTHING) -> Iterator[str]:
        sql = "SELECT id, origin, source, coalesce(work, '') FROM entries WHERE content BETWEEN $first AND $last"
        for id, origin, source, work in tuples(ledger.query(sql, **batch._asdict())):
            file = origin.rpartition("/")[2]
            ids = {origin, source, work, file, file.rpartition(".")[0], work.partition(":")[2], video_id_in(origin)}
            if source in (self.sources or {source}) and not (self.ids and self.ids.isdisjoint(ids)):
                yield id


class Need(NamedTuple):
    standing: Standing
    brief: Brief
    is_redo: bool
    """It was asked for, and may turn out to be up to date."""


def needs(store: Store, has_voiceprint_model: bool, batch: Batch = EVERYTHING, redo: Redo | None = None) -> list[Need]:
    ledger, in_batch = Ledger(store), "content BETWEEN $first AND $last"
    forbidden = ledger.values("content", f"{in_batch} AND may_have_forbidden_voiceprints", **batch._asdict())
    store.objects.delete(map(layout.voiceprints, forbidden))
    is_due = "needs_analysis OR awaits_voiceprints" if has_voiceprint_model else "needs_analysis"
    due = set(ledger.values("id", f"{in_batch} AND ({is_due})", **batch._asdict()))
    asked = set(redo.chosen(ledger, batch) if redo else ())
    chosen = filter(may_be_cut, ledger.standings(due | asked))
    return [Need(standing, brief_of(standing), is_redo=standing.recording.id not in due) for standing in chosen]


def hours_of(needed: Sequence[Need]) -> float:
    return sum(need.standing.num_samples for need in needed) / HOUR


def batches(needed: Sequence[Need], settings: Settings, most: int) -> list[Batch]:
    """Of about `batch_hours` each, or larger where there would be more than `most`."""
    lengths = {need.standing.recording.content or "": max(1, need.standing.num_samples) for need in needed}
    total, filled, shares = sum(lengths.values()), 0, defaultdict(list)
    count = min(most, math.ceil(total / HOUR / settings.batch_hours))
    for content, length in sorted(lengths.items()):
        shares[(filled + length // 2) * count // total].append(content)
        filled += length
    return [Batch(share[0], share[-1]) for share in shares.values()]
