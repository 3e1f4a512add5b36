"""Gives each recording its split under the draw. Only what is new or has changed is looked at."""

from collections import Counter
from collections.abc import Mapping, Sequence, Set
from dataclasses import replace

from phone_ingest.pipeline.held_out import HeldOut, Studied, clips_in, people_of, studied
from phone_ingest.pipeline.standing import Standing
from phone_ingest.pipeline.voices import prints_of
from phone_ingest.records import Allotment, Draw, Held, KeptOut, Shared, digest
from phone_ingest.store.store import Store

LINKED_SHARE = 0.25  # of a person's recordings; one false link must not cost train all of a prolific reader


def releasable(everything: Sequence[Standing]) -> list[Standing]:
    """As they would stand with no splits."""
    bare = (replace(standing, allotment=None) if standing.allotment else standing for standing in everything)
    return [standing for standing in bare if not standing.fault and not standing.is_replaced]


def allot(store: Store, draw: Draw, everything: Sequence[Standing]) -> bool:
    """Whether anything changed, which may call for another round. The caller holds the lock."""
    table, held = store.catalogue.allotments, {one.content: one for one in draw.held}
    done = {allotment.content: allotment for allotment in table.read()}
    if gone := done.keys() - {standing.recording.content for standing in everything if held}:
        table.delete(gone)
    if not held:
        return bool(gone)

    candidates = releasable(everything)
    theirs = (facts_of(standing) for standing in everything if standing.recording.content in held)
    common, linked = digest(draw.id, *theirs), _linked_people(store, candidates, done)
    due = {}
    for standing in candidates:
        assert standing.outcome
        basis = digest(common, facts_of(standing), sorted(linked & people_of(store, standing)))
        if not (before := done.get(standing.outcome.content)) or before.basis != basis:
            due[standing.outcome.content] = standing, basis
    if due:
        table.put(_allotments(store, HeldOut(store, draw.held, everything), held, due, linked))
    return bool(gone or due)


def facts_of(standing: Standing) -> str:
    outcome, description = standing.outcome, standing.recording.description
    return digest(outcome and outcome.id, description.model_dump_json(), standing.named_voices)


def _linked_people(store: Store, candidates: Sequence[Standing], done: Mapping[str, Allotment]) -> set[str]:
    """Those whom voiceprints find to be a held speaker under another name."""
    recordings, linked = Counter[str](), Counter[str]()
    for standing in (standing for standing in candidates if len(standing.recording.description.people) == 1):
        recordings.update(person := people_of(store, standing))
        if (allotment := done.get(standing.recording.content or "")) and allotment.names_a_held_voice:
            linked.update(person)
    return {person for person, count in linked.items() if count >= LINKED_SHARE * recordings[person]}


def _allotments(
    store: Store, held_out: HeldOut, held: Mapping[str, Held], due: Mapping[str, tuple[Standing, str]], linked: Set[str]
) -> list[Allotment]:
    found = {
        content: Allotment(content=content, analysis=standing.outcome.id, basis=basis)
        for content, (standing, basis) in due.items()
        if standing.outcome
    }
    standings = [standing for standing, _ in due.values()]
    suspects = [
        standing
        for standing, prints in zip(standings, prints_of(store, standings), strict=True)
        if standing.recording.content in held or held_out.may_share(standing, prints, linked)
    ]
    for one in studied(store, suspects):
        if (content := one.analysis.content) in held:
            update: dict[str, object] = {"split": held[content].split, "kept_out": _not_drawn(held[content], one)}
        else:
            kept_out, is_named = held_out.shared_by(one, linked)
            update = {"kept_out": tuple(kept_out), "names_a_held_voice": is_named}
        found[content] = found[content].model_copy(update=update)
    return list(found.values())


def _not_drawn(held: Held, one: Studied) -> tuple[KeptOut, ...]:
    drawn = {clip[:2] for clip in clips_in(held, one.analysis)}
    return tuple(KeptOut(*clip[:2], Shared.RECORDING) for clip in one.analysis.clips if clip[:2] not in drawn)
