"""The accounts: every second that came in is released, or lost for one reason."""

from collections import Counter
from collections.abc import Collection
from enum import StrEnum

from phone_ingest.pipeline.standing import Standing, standings
from phone_ingest.pipeline.tombstones import Tombstones
from phone_ingest.records import Area, Fault, Reason, Record, Recording, Voiceprints
from phone_ingest.release.lineage import Lineage, shards_of
from phone_ingest.release.schema import LATEST, Manifest
from phone_ingest.release.shelf import Shelf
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


class Accounts:
    """The store as it stood when they were opened."""

    def __init__(self, store: Store) -> None:
        self._url, self._latest, self._tombstones = store.objects.url, latest_releases(store), Tombstones(store)
        placements = Lineage(store.catalogue, shards_of(self._latest.values())).placements()
        self._packed = {placement.edition: placement.num_samples for placement in placements}
        self.everything = [standing for standing in standings(store) if not standing.is_replaced]
        self.by_id = {standing.recording.id: standing for standing in self.everything}

    def counted(self, only: Collection[Recording] | None = None) -> list[Standing]:
        if only is None:
            return _without_mended(self.everything)
        ids = {recording.id for recording in only if not self._tombstones.against(recording)}
        return [standing for standing in self.everything if standing.recording.id in ids]

    def released(self, standing: Standing) -> int:
        return self._packed.get(standing.edition, 0)

    def state(self, standing: Standing) -> tuple[State, Fault | None]:
        fault = standing.fault or (None if self.released(standing) else _waiting(standing))
        return _STATES.get(fault.reason, State.REJECTED) if fault else State.RELEASED, fault

    def status(self, only: Collection[Recording] | None = None) -> Status:
        counted, states, lost = self.counted(only), Counter[State](), Counter[Reason]()
        notices: dict[State, list[Notice]] = {state: [] for state in State}
        for standing in counted:
            state, fault = self.state(standing)
            states[state] += 1
            lost.update(_losses(standing, self.released(standing)))
            if fault:
                notices[state].append(Notice(origin=standing.recording.origin, **dict(fault)))
        for recording in only or ():
            if fault := self._tombstones.fault(recording):
                states[State.REJECTED] += 1
                notices[State.REJECTED].append(Notice(origin=recording.origin, **dict(fault)))

        receipts = (receipt for receipt in self._tombstones.receipts if receipt.finished_at and only is None)
        erased = sum({c.content: c.num_samples for r in receipts for c in r.cuts if c.spans is None}.values())
        lost[Reason.TAKEN_DOWN] += erased
        total = sum(standing.num_samples for standing in counted) + erased
        shards = shards_of(self._latest.values())
        return Status(
            store=self._url,
            recordings={state: states[state] for state in State},
            hours_in=total / HOUR,
            hours_out=(total - lost.total()) / HOUR,
            hours_transcribed=sum(shard.seconds for shard in shards if shard.subset == "transcribed") / 3600,
            hours_lost={reason: count / HOUR for reason, count in lost.most_common() if count},
            in_review=sum(standing.awaits_review for standing in counted),
            without_voiceprint_model=sum(
                bool(s.outcome and s.outcome.bundle and s.outcome.recipe.voiceprints is Voiceprints.UNAVAILABLE)
                for s in counted
            ),
            rejected=notices[State.REJECTED],
            withheld=notices[State.WITHHELD],
            failed=notices[State.FAILED],
            remarks=[remark for s in counted if s.outcome and not s.copy_of for remark in s.outcome.remarks],
            releases={
                area: ReleaseSummary(
                    manifest=f"{self._url}/{area}/{LATEST}",
                    version=manifest.version,
                    hours=manifest.hours,
                    clips=manifest.nsamples,
                    shards=len(manifest.shards),
                )
                for area, manifest in self._latest.items()
            },
        )


def _without_mended(everything: list[Standing]) -> list[Standing]:
    """A broken file that has since been replaced is no longer news."""
    newest = {standing.recording.origin: standing for standing in everything}
    return [s for s in everything if s is newest[s.recording.origin] or not (s.outcome and s.outcome.fault)]


def _waiting(standing: Standing) -> Fault:
    if standing.outcome and standing.outcome.recipe.brief.protection.randomizes:
        detail = "it waits for a release with enough to mix it with: three recordings and two minutes"
        return Fault(reason=Reason.UNMIXED, detail=detail)
    return Fault(reason=Reason.PENDING, detail="it waits for the next release")


def _losses(standing: Standing, released: int) -> Counter[Reason]:
    outcome, fault = standing.outcome, standing.fault
    if fault is None:
        return standing.losses + Counter({_waiting(standing).reason: max(0, standing.releasable_samples - released)})
    if outcome and outcome.losses and fault == outcome.fault:
        return standing.losses
    return Counter({fault.reason: standing.num_samples})
