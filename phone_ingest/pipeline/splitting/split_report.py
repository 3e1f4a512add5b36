"""The splits as the latest releases have them, both areas together, and what they cost train."""

from collections import Counter
from collections.abc import Iterator, Sequence

from phone_ingest.pipeline.judging.ledger import Ledger
from phone_ingest.pipeline.judging.standing import Standing
from phone_ingest.pipeline.splitting.splits import draw_name
from phone_ingest.pipeline.status import HOUR, latest_releases
from phone_ingest.records import Firmness, Reason, Record, Shared, Split
from phone_ingest.release.datasheet import balances
from phone_ingest.release.lineage import shards_of
from phone_ingest.release.shelf import Shelf
from phone_ingest.store.store import Store
from phone_ingest.timeline import Span


class Spread(Record):
    speakers: int
    largest_speaker: float
    shares: dict[str, dict[str, float]]


class Exclusion(Record):
    origin: str
    shares: Shared
    hours: float


class SplitReport(Record):
    firmness: Firmness
    is_released: bool
    """Whether the latest releases have this draw."""
    transcribed_hours: dict[Split, float]
    balance: dict[Split, Spread]
    kept_out: list[Exclusion]


def split_report(store: Store) -> SplitReport:
    latest, draw = latest_releases(store), store.catalogue.draw()
    shards = [shard for shard in shards_of(latest.values()) if shard.subset == "transcribed"]
    splits: tuple[Split, ...] = "train", "dev", "test"
    found = balances([(Shelf(store.objects, area), manifest) for area, manifest in latest.items()])
    allotments = store.catalogue.allotments.arrow(["content", "kept_out"])
    is_short = "NOT is_replaced AND content IN (SELECT content FROM allotments WHERE len(kept_out) > 0)"
    return SplitReport(
        firmness=draw.firmness,
        is_released=all(manifest.draw == draw_name(store, draw) for manifest in latest.values()),
        transcribed_hours={split: sum(s.seconds for s in shards if s.split == split) / 3600 for split in splits},
        balance={
            split: Spread(speakers=len(one.speakers), largest_speaker=one.largest_speaker, shares=one.shares)
            for split, one in found.items()
        },
        kept_out=sorted(
            _exclusions(Ledger(store).where(is_short, allotments=allotments)), key=lambda entry: -entry.hours
        ),
    )


def _exclusions(everything: Sequence[Standing]) -> Iterator[Exclusion]:
    for standing in everything:
        if standing.allotment and (not standing.fault or standing.fault.reason is Reason.HELD_OUT):
            lengths = Counter[Shared]()
            for start, end, shares in standing.allotment.kept_out:
                lengths[shares] += (end - start) * (standing.withheld.get(Span(start, end)) is Reason.HELD_OUT)
            origin = standing.recording.origin
            yield from (Exclusion(origin=origin, shares=shares, hours=n / HOUR) for shares, n in lengths.items() if n)
