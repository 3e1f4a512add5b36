"""A recording's standing as a line of the ledger."""

from collections import Counter
from dataclasses import replace

from phone_ingest.pipeline.judging.briefs import awaits_voiceprints, is_outdated, may_be_cut, voiceprints_of
from phone_ingest.pipeline.judging.pseudonyms import person_id, recording_id
from phone_ingest.pipeline.judging.standing import Standing
from phone_ingest.records import Brief, Entry, Fault, Reason, Voiceprints
from phone_ingest.rights.gate import Gate
from phone_ingest.store.store import Store

_UNMIXED = Fault(
    reason=Reason.UNMIXED, detail="it waits for a release with enough to mix it with: three recordings and two minutes"
)
_UNRELEASED = Fault(reason=Reason.PENDING, detail="it waits for the next release")


def entry_of(store: Store, gate: Gate, standing: Standing, basis: int) -> Entry:
    recording, ruling, outcome = standing.recording, standing.ruling, standing.outcome
    about, brief = recording.description, outcome.recipe.brief if outcome else Brief()
    why_out = standing.fault or (_UNMIXED if brief.protection.randomizes else _UNRELEASED)
    covering = (name for name, agreement in gate.policy.agreements.items() if agreement.covers(recording))
    own_ids = [recording_id(store, recording.content)] if recording.content else []
    prints, is_in_clips = voiceprints_of(standing), bool(outcome and outcome.bundle)
    is_distinct, is_ready = not standing.copy_of and ruling.reason is not Reason.TAKEN_DOWN, standing.is_ready_to_search
    return Entry(
        id=recording.id,
        basis=basis,
        origin=recording.origin,
        source=recording.source,
        kind=recording.kind,
        work=about.work,
        channel=about.channel,
        title=recording.title,
        style=about.style,
        added_at=recording.added_at,
        content=recording.content,
        audio=outcome.audio if outcome else None,
        agreements=tuple(filter(None, (recording.rights.agreement, *covering))),
        people=tuple(person_id(store, recording, person) for person in about.people),
        speakers=(*(f"{recording.source}:{person.id}".casefold() for person in about.people), *own_ids),
        pool=ruling.pool,
        license=ruling.license,
        protection=ruling.protection,
        disguise=ruling.disguise,
        credit=ruling.credit if ruling.pool else "",
        barred=tuple(standing.barred),
        is_banned=ruling.reason is Reason.TAKEN_DOWN,
        is_secret=standing.is_secret,
        awaits_review=standing.awaits_review,
        area=standing.area,
        edition=standing.edition,
        reason=why_out.reason,
        detail=why_out.detail,
        num_samples=standing.num_samples,
        releasable_samples=standing.releasable_samples,
        losses=_losses(standing).most_common(),
        remarks=outcome.remarks if outcome and not standing.copy_of else (),
        is_copy=standing.copy_of is not None,
        is_replaced=standing.is_replaced,
        is_broken=bool(outcome and outcome.fault),
        lacks_voiceprint_model=is_in_clips and prints is Voiceprints.UNAVAILABLE,
        cut=outcome.cut if outcome else None,
        needs_analysis=may_be_cut(standing) and is_outdated(standing),
        awaits_voiceprints=may_be_cut(standing) and awaits_voiceprints(standing),
        needs_screening=brief.protection.anonymizes and not standing.screening,
        has_voiceprints=is_in_clips and prints is Voiceprints.USED and ruling.allows_voiceprints,
        # With no outcome, a run that was stopped may still have made some.
        may_have_forbidden_voiceprints=not ruling.allows_voiceprints and prints is not Voiceprints.FORBIDDEN,
        analysis=outcome.id if outcome else None,
        split_basis=standing.split_basis,
        has_text=standing.has_text,
        samples_to_split=_samples_to_split(standing),
        may_have_words=is_in_clips and (standing.has_text or brief.protection.anonymizes),
        samples_to_search=_samples_to_search(standing) if is_distinct and is_ready and is_in_clips else None,
        awaits_search=is_distinct and standing.is_wanted and not is_ready,
    )


def _losses(standing: Standing) -> Counter[Reason]:
    outcome, fault = standing.outcome, standing.fault
    if fault is None or (outcome and outcome.losses and fault == outcome.fault):
        return standing.losses
    return Counter({fault.reason: standing.num_samples})


def _samples_to_split(standing: Standing) -> int:
    """What it would release if there were no splits."""
    bare = replace(standing, allotment=None) if standing.allotment else standing
    return 0 if bare.fault or bare.is_replaced else bare.releasable_samples


def _samples_to_search(standing: Standing) -> int:
    cut_away = sum(loss.num_samples for loss in standing.outcome.losses) if standing.outcome else 0
    return standing.num_samples - cut_away - sum(clip.length for clip in standing.redacted)
