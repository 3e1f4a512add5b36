"""Where each recording stands today: the gate's word, its analysis, and its copies, taken together."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from phone_ingest.records import Area, Fault, Outcome, Pool, Reason, Recording, Rights, digest
from phone_ingest.rights.gate import Grant, judge, judge_licence
from phone_ingest.store.store import Store

_FREEST_FIRST = list(Pool)


@dataclass(frozen=True)
class Standing:
    recording: Recording
    rights: Rights
    """Its own, made stricter by what was stated of the same bytes elsewhere."""
    verdict: Grant | Fault
    outcome: Outcome | None
    copy_of: Recording | None = None

    @property
    def fault(self) -> Fault | None:
        """The first reason that it cannot be released, or None if it can."""
        if self.recording.fault:
            return self.recording.fault
        if isinstance(self.verdict, Fault) and self.verdict.reason is Reason.LICENCE:
            return self.verdict
        if self.copy_of:
            return Fault(reason=Reason.DUPLICATE, detail=f"it is a copy of {self.copy_of.origin}")
        if self.outcome is None:
            return Fault(reason=Reason.PENDING, detail="it has not been processed yet")
        return self.outcome.fault or (self.verdict if isinstance(self.verdict, Fault) else None)

    @property
    def is_wanted(self) -> bool:
        """Whether it is worth analysing. Withheld audio is, so that it can be released at once."""
        return not (self.fault and self.fault.reason in (Reason.LICENCE, Reason.DUPLICATE))

    @property
    def edition(self) -> str:
        """Changes whenever its samples would."""
        bundle, recipe = (self.outcome.bundle, self.outcome.recipe.id) if self.outcome else (None, None)
        return digest(self.recording.id, bundle, recipe, self.verdict, self.recording.description.model_dump_json())

    def belongs_in(self, area: Area) -> bool:
        return self.fault is None and isinstance(self.verdict, Grant) and self.verdict.pool.area is area


def standings(store: Store) -> list[Standing]:
    """In the order of their arrival."""
    outcomes = {outcome.content: outcome for outcome in store.catalogue.analyses.read_as(Outcome)}
    copies = defaultdict(list)
    for recording in sorted(store.catalogue.recordings.read(), key=_arrival):
        copies[recording.content or recording.id].append(recording)
    found = [standing for content, group in copies.items() for standing in _among(group, outcomes.get(content))]
    return sorted(found, key=lambda standing: _arrival(standing.recording))


def _among(copies: Sequence[Recording], outcome: Outcome | None) -> Iterator[Standing]:
    """Of identical files the one with the best rights is kept, or else the first."""
    kept = min(copies, key=_restrictiveness)
    equals = (copy for copy in copies if _restrictiveness(copy) == _restrictiveness(kept))
    # Moving a folder must not shed its protection, nor keep one that has since been lifted.
    latest = max(equals, key=lambda copy: copy.stated_at).rights
    shared = {"protection": latest.protection, "allows_voiceprints": all(c.rights.allows_voiceprints for c in copies)}
    for copy in copies:
        rights = copy.rights.model_copy(update=shared) if len(copies) > 1 else copy.rights
        yield Standing(copy, rights, judge(rights), outcome, None if copy is kept else kept)


def _restrictiveness(recording: Recording) -> int:
    grant = judge_licence(recording.rights)
    return _FREEST_FIRST.index(grant.pool) if isinstance(grant, Grant) else len(_FREEST_FIRST)


def _arrival(recording: Recording) -> tuple[object, ...]:
    return recording.added_at, recording.origin
