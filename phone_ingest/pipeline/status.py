"""The accounts: every second that came in is released, or lost for one reason."""

from collections import Counter
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from enum import StrEnum
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from phone_ingest.pipeline.judging.ledger import Ledger
from phone_ingest.records import Area, Fault, Reason, Record, Recording
from phone_ingest.release.lineage import Lineage, shards_of
from phone_ingest.release.schema import LATEST, Manifest
from phone_ingest.release.shelf import Shelf
from phone_ingest.store.database import listed, query, tuples
from phone_ingest.store.store import Store
from phone_ingest.timeline import RATE

HOUR = 3600 * RATE


class State(StrEnum):
    RELEASED = "released"
    PENDING = "pending"
    WITHHELD = "withheld"
    REJECTED = "rejected"
    FAILED = "failed"


_STATES = {
    Reason.PENDING: State.PENDING,
    Reason.UNPROTECTED: State.WITHHELD,
    Reason.UNMIXED: State.WITHHELD,
    Reason.HELD_OUT: State.WITHHELD,
    Reason.IN_REVIEW: State.WITHHELD,
    Reason.FAILED: State.FAILED,
}
_ACCOUNTS = """
    SELECT id, coalesce(samples, 0) AS released,
        if(area IS NOT NULL AND released > 0, 'released', coalesce(state, 'rejected')) AS state,
        -- A broken file that has since been replaced is no longer news.
        NOT is_broken OR added_at = max(added_at) OVER (PARTITION BY origin) AS is_news
    FROM entries LEFT JOIN placed USING (edition) LEFT JOIN by_reason USING (reason) WHERE NOT is_replaced
"""
_COUNTED = """
    origin, state, reason, detail, num_samples, losses, remarks, awaits_review, lacks_voiceprint_model,
    if(area IS NULL, 0, greatest(0, releasable_samples - released)) AS waiting
"""
_LOSSES = """
    SELECT reason, sum(num_samples)::BIGINT
    FROM (SELECT unnest(losses, recursive := true) FROM counted UNION ALL SELECT reason, waiting FROM counted)
    GROUP BY ALL ORDER BY ALL
"""


class Notice(Fault):
    origin: str


class ReleaseSummary(Record):
    manifest: str
    version: int
    hours: float
    clips: int
    shards: int


class Status(Record):
    store: str
    recordings: dict[State, int]
    hours_in: float
    hours_out: float
    hours_transcribed: float
    """In the latest releases."""
    hours_lost: dict[Reason, float]
    in_review: int
    without_voiceprint_model: int
    """Recordings that a run with the model will redo."""
    rejected: list[Notice]
    withheld: list[Notice]
    failed: list[Notice]
    remarks: list[str]
    """On transcripts that could not be used."""
    releases: dict[Area, ReleaseSummary]


def status(store: Store, only: Collection[Recording] | None = None) -> Status:
    """Of the whole store, or of these recordings."""
    return Accounts(store).status(only)


def latest_releases(store: Store) -> dict[Area, Manifest]:
    return {area: manifest for area in Area if (manifest := Shelf(store.objects, area).latest())}


class Account(NamedTuple):
    state: State
    why: str | None


class Accounts:
    """The store as it stood when they were opened."""

    def __init__(self, store: Store) -> None:
        self.latest = latest_releases(store)
        with ThreadPoolExecutor(1) as thread:
            placed = thread.submit(lambda: Lineage(store.catalogue, shards_of(self.latest.values())).lengths)
            self.ledger = Ledger(store)
        by_reason = pa.table({"reason": list(_STATES), "state": list(_STATES.values())})
        self._accounts = self.ledger.query(_ACCOUNTS, placed=placed.result(), by_reason=by_reason)

    def query(self, sql: str, **given: Any) -> pa.Table:
        """It may read `accounts`: the ledger's entries, each with its `state` and the samples `released`."""
        accounts = "SELECT * FROM entries JOIN states USING (id)"
        return self.ledger.query(f"WITH accounts AS ({accounts}) {sql}", states=self._accounts, **given)

    def of(self, id: str) -> Account:
        sql = "SELECT state, if(state = 'released', NULL, detail) FROM accounts WHERE id = $id"
        return Account(*tuples(self.query(sql, id=id))[0])

    def status(self, only: Collection[Recording] | None = None) -> Status:
        tombstones, url = self.ledger.facts.tombstones, self.ledger.store.objects.url
        banned = {r.id: Notice(origin=r.origin, **dict(fault)) for r in only or () if (fault := tombstones.fault(r))}
        ids = listed(recording.id for recording in only or () if recording.id not in banned)
        among = "is_news" if only is None else "id IN (FROM ids)"
        counted = self.query(f"SELECT {_COUNTED} FROM accounts WHERE {among} ORDER BY added_at, origin", ids=ids)

        notices = {state: _notices(counted, state) for state in (State.REJECTED, State.WITHHELD, State.FAILED)}
        notices[State.REJECTED] += banned.values()
        states = Counter(dict(tuples(query("SELECT state, count(*) FROM counted GROUP BY ALL", counted=counted))))
        states[State.REJECTED] += len(banned)
        receipts = (receipt for receipt in tombstones.receipts if receipt.finished_at and only is None)
        erased = sum({c.content: c.num_samples for r in receipts for c in r.cuts if c.spans is None}.values())
        lost = Counter(dict(tuples(query(_LOSSES, counted=counted)))) + Counter({Reason.TAKEN_DOWN: erased})
        total, shards = _sum(counted["num_samples"]) + erased, shards_of(self.latest.values())
        return Status(
            store=url,
            recordings={state: states[state] for state in State},
            hours_in=total / HOUR,
            hours_out=(total - lost.total()) / HOUR,
            hours_transcribed=sum(shard.seconds for shard in shards if shard.subset == "transcribed") / 3600,
            hours_lost={reason: count / HOUR for reason, count in lost.most_common()},
            in_review=_sum(counted["awaits_review"]),
            without_voiceprint_model=_sum(counted["lacks_voiceprint_model"]),
            rejected=notices[State.REJECTED],
            withheld=notices[State.WITHHELD],
            failed=notices[State.FAILED],
            remarks=pc.list_flatten(counted["remarks"]).to_pylist(),
            releases={
                area: ReleaseSummary(
                    manifest=f"{url}/{area}/{LATEST}",
                    version=manifest.version,
                    hours=manifest.hours,
                    clips=manifest.nsamples,
                    shards=len(manifest.shards),
                )
                for area, manifest in self.latest.items()
            },
        )


def _notices(counted: pa.Table, state: State) -> list[Notice]:
    theirs = counted.select(list(Notice.model_fields)).filter(pc.equal(counted["state"], state.value))
    return [Notice(**fields) for fields in theirs.to_pylist()]


def _sum(column: pa.ChunkedArray) -> int:
    return int(pc.sum(column, min_count=0).as_py())
