"""Gives each recording its split under the draw. Only what is new or has changed is looked at."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence, Set
from dataclasses import replace
from typing import NamedTuple

from phone_ingest.pipeline.judging.ledger import Ledger
from phone_ingest.pipeline.judging.standing import Standing
from phone_ingest.pipeline.splitting.held_out import HeldOut, Studied, clips_in, studied
from phone_ingest.pipeline.splitting.voices import sounding_like
from phone_ingest.records import Allotment, Draw, Held, KeptOut, Shared, digest
from phone_ingest.store.database import listed, tuples

LINKED_SHARE = 0.25  # of a person's recordings; one false link must not cost train all of a prolific reader


class Candidate(NamedTuple):
    """A recording that could be released if there were no splits."""

    id: str
    content: str
    analysis: str
    split_basis: str
    work: str | None
    people: list[str]
    has_text: bool
    samples_to_split: int


def candidates_of(ledger: Ledger) -> list[Candidate]:
    sql = f"SELECT {', '.join(Candidate._fields)} FROM entries WHERE samples_to_split > 0 ORDER BY added_at, origin"
    return list(map(Candidate._make, tuples(ledger.query(sql))))


def unsplit(ledger: Ledger, ids: Collection[str]) -> list[Standing]:
    return [replace(standing, allotment=None) for standing in ledger.standings(ids)]


def allot(ledger: Ledger, draw: Draw, candidates: Sequence[Candidate]) -> bool:
    """Whether anything changed, which may call for another round. The caller holds the lock."""
    table, held = ledger.store.catalogue.allotments, {one.content: one for one in draw.held}
    done = table.arrow(["content", "basis", "names_a_held_voice"])
    sql = "SELECT content FROM done WHERE NOT $are_splits OR NOT EXISTS (FROM entries WHERE content = done.content)"
    table.delete(gone := ledger.query(sql, done=done, are_splits=bool(held))[0].to_pylist())
    if not held:
        return bool(gone)

    theirs = ledger.values("split_basis", "content IN (FROM held)", held=listed(held))
    common, bases = digest(draw.id, *theirs), dict(tuples(done.select(["content", "basis"])))
    linked = _linked_people(candidates, set(done["content"].filter(done["names_a_held_voice"]).to_pylist()))
    due = []
    for one in candidates:
        if bases.get(one.content) != (
            basis := digest(common, one.split_basis, *sorted(linked.intersection(one.people)))
        ):
            due.append((one, Allotment(content=one.content, analysis=one.analysis, basis=basis)))
    if due:
        table.put(_allotments(ledger, held, due, linked))
    return bool(gone or due)


def _linked_people(candidates: Sequence[Candidate], naming_a_held_voice: Set[str]) -> set[str]:
    """Those whom voiceprints find to be a held speaker under another name."""
    solos = [one for one in candidates if len(one.people) == 1]
    recordings = Counter(one.people[0] for one in solos)
    linked = Counter(one.people[0] for one in solos if one.content in naming_a_held_voice)
    return {person for person, count in linked.items() if count >= LINKED_SHARE * recordings[person]}


def _allotments(
    ledger: Ledger, held: Mapping[str, Held], due: Sequence[tuple[Candidate, Allotment]], linked: Set[str]
) -> list[Allotment]:
    theirs = ledger.where("content IN (FROM held)", held=listed(held))
    held_out, found = HeldOut(ledger.store, list(held.values()), theirs), {one.content: train for one, train in due}
    # Only these can share anything, so the clips of the rest are not read.
    contents, people = held.keys() | sounding_like(ledger, held_out.prints), held_out.people | linked
    suspects = [
        one.id
        for one, _ in due
        if one.has_text or one.content in contents or one.work in held_out.works or not people.isdisjoint(one.people)
    ]
    for one in studied(ledger.store, unsplit(ledger, suspects)):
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
