"""The accounts: every second that came in is released, or lost for one reason."""

from collections import Counter
from collections.abc import Collection
from enum import StrEnum

from phone_ingest.pipeline.standing import Standing, standings
from phone_ingest.pipeline.tombstones import Tombstones
from phone_ingest.records import Area, Fault, Reason, Record, Recording, Voiceprints
from phone_ingest.release.lineage import Lineage, shards_of
from phone_ingest.release.shelf import LATEST, Shelf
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
    shelves = {area: Shelf(store.objects, area) for area in Area}
    latest = {area: manifest for area, shelf in shelves.items() if (manifest := shelf.latest())}
    packed = {p.edition: p.num_samples for p in Lineage(store.catalogue, shards_of(latest.values())).placements()}
    everything, tombstones = [s for s in standings(store) if not s.is_replaced], Tombstones(store)
    if only is None:
        counted = _without_mended(everything)
    else:
        ids = {recording.id for recording in only if not tombstones.against(recording)}
        counted = [standing for standing in everything if standing.recording.id in ids]

    states: Counter[State] = Counter()
    lost: Counter[Reason] = Counter()
    notices: dict[State, list[Notice]] = {state: [] for state in State}
    for standing in counted:
        released = packed.get(standing.edition, 0)
        fault = standing.fault or (None if released else _waiting(standing))
        state = _STATES.get(fault.reason, State.REJECTED) if fault else State.RELEASED
        states[state] += 1
        lost.update(_losses(standing, released))
        if fault:
            notices[state].append(Notice(origin=standing.recording.origin, **dict(fault)))
    for recording in only or ():
        if fault := tombstones.fault(recording):
            states[State.REJECTED] += 1
            notices[State.REJECTED].append(Notice(origin=recording.origin, **dict(fault)))

    cuts = (cut for receipt in tombstones.receipts if receipt.finished_at and only is None for cut in receipt.cuts)
    erased = sum({cut.content: cut.num_samples for cut in cuts if cut.spans is None}.values())
    lost[Reason.TAKEN_DOWN] += erased
    total = sum(standing.num_samples for standing in counted) + erased
    return Status(
        store=store.objects.url,
        recordings={state: states[state] for state in State},
        hours_in=total / HOUR,
        hours_out=(total - lost.total()) / HOUR,
        hours_transcribed=sum(s.seconds for m in latest.values() for s in m.shards if s.subset == "transcribed") / 3600,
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
                manifest=f"{store.objects.url}/{shelves[area].key(LATEST)}",
                version=manifest.version,
                hours=manifest.hours,
                clips=manifest.nsamples,
                shards=len(manifest.shards),
            )
            for area, manifest in latest.items()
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
