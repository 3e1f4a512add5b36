"""The corpus at a glance: what came in, what became of it, and what the releases are made of."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import date, timedelta
from typing import NamedTuple

import pyarrow.compute as pc

from phone_ingest.pipeline.status import HOUR, Accounts, Status
from phone_ingest.records import Area, Reason, now
from phone_ingest.release.balance import SNR_STEP, SNR_TOP, snr_band
from phone_ingest.release.schema import Shard
from phone_ingest.release.shelf import Shelf
from phone_ingest.store.database import tuples
from phone_ingest.store.store import Store

NIGHTS = 14, 60  # the fewest and the most that are shown
STAGES = {
    "Usable and allowed": {
        *(Reason.EMPTY, Reason.NOT_AUDIO, Reason.TRUNCATED, Reason.DAMAGED, Reason.SILENT, Reason.UNREADABLE),
        *(Reason.TOO_LONG, Reason.TOO_LARGE, Reason.UNAVAILABLE, Reason.LICENCE, Reason.REFUSED, Reason.TAKEN_DOWN),
    },
    "Clips of one voice": {
        *(Reason.NO_SPEECH, Reason.OVERLAP, Reason.UNSURE_VOICE, Reason.NEAR_OTHER_VOICE),
        *(Reason.TOO_SHORT, Reason.NO_PAUSE),
    },
    "Curated": {Reason.OTHER_LANGUAGE, Reason.DUPLICATE, Reason.NOTICE, Reason.UNUSABLE_SOUND},
    "Protected": {Reason.PERSONAL, Reason.RANDOMIZED, Reason.UNPROTECTED},
    "Released": {Reason.IN_REVIEW, Reason.HELD_OUT, Reason.UNMIXED, Reason.PENDING, Reason.FAILED},
}
"""Each with the reasons for which audio does not reach it."""
FACETS = {"source": "Source", "license": "Licence", "style": "Style", "region": "Region", "snr_db": "Signal to noise"}


Sums = Mapping[str, Counter[str]]
_summed: dict[str, Sums] = {}  # by metadata file, which is named by its content


class Stage(NamedTuple):
    name: str
    hours: float
    losses: dict[Reason, float]


class Night(NamedTuple):
    day: date
    harvested: float
    released: float
    """Of what came in that day."""


@dataclass(frozen=True)
class Overview:
    status: Status
    goal_hours: float
    funnel: list[Stage]
    nights: list[Night]
    facets: dict[str, list[tuple[str, float]]]

    def hours(self, area: Area) -> float:
        return found.hours if (found := self.status.releases.get(area)) else 0


def overview(store: Store, accounts: Accounts, goal_hours: float) -> Overview:
    status = accounts.status()
    funnel = [Stage("Harvested", status.hours_in, {})]
    for name, reasons in STAGES.items():
        losses = {reason: hours for reason, hours in status.hours_lost.items() if reason in reasons}
        funnel.append(Stage(name, max(0, funnel[-1].hours - sum(losses.values())), losses))
    return Overview(status, goal_hours, funnel, _nights(accounts), _facets(store))


def _nights(accounts: Accounts) -> list[Night]:
    sql = "SELECT added_at, sum(num_samples)::BIGINT, sum(released)::BIGINT FROM accounts WHERE is_news GROUP BY ALL"
    harvested, released, today = Counter[date](), Counter[date](), now().date()
    for added_at, came, went in tuples(accounts.query(sql)):
        harvested[added_at.date()] += came
        released[added_at.date()] += went
    count = min(max((today - min(harvested, default=today)).days + 1, NIGHTS[0]), NIGHTS[1])
    days = (today - timedelta(back) for back in reversed(range(count)))
    return [Night(day, harvested[day] / HOUR, released[day] / HOUR) for day in days]


def _facets(store: Store) -> dict[str, list[tuple[str, float]]]:
    shelves = [Shelf(store.objects, area) for area in Area]
    shards = [(shelf, shard) for shelf in shelves if (latest := shelf.latest()) for shard in latest.shards]
    totals = defaultdict[str, Counter[str]](Counter)
    with ThreadPoolExecutor(8) as threads:
        for sums in threads.map(lambda pair: _sums(*pair), shards):
            for column, counts in sums.items():
                totals[column].update(counts)
    ordered: dict[str, Sequence[tuple[str, int]]] = {column: totals[column].most_common() for column in FACETS}
    ordered["snr_db"] = [(band, totals["snr_db"][band]) for band in map(snr_band, range(0, SNR_TOP + 1, SNR_STEP))]
    return {title: [(label, count / HOUR) for label, count in ordered[column]] for column, title in FACETS.items()}


def _sums(shelf: Shelf, shard: Shard) -> Sums:
    if sums := _summed.get(shard.metadata):
        return sums
    rows = shelf.table(shard, ["num_samples", *FACETS])
    rows = rows.set_column(rows.column_names.index("snr_db"), "snr_db", pc.floor(rows["snr_db"]))
    sums = {column: Counter[str]() for column in FACETS}
    for column, counts in sums.items():
        for group in rows.group_by(column).aggregate([("num_samples", "sum")]).to_pylist():
            label = snr_band(group[column]) if column == "snr_db" else group[column] or "not stated"
            counts[label] += group["num_samples_sum"]
    return _summed.setdefault(shard.metadata, sums)
