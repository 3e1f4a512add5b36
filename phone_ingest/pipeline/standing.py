"""Where each recording stands today: the gate's word, its analysis, and its copies, taken together."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

from phone_ingest.pipeline.policy import gate_of, lists_of
from phone_ingest.pipeline.screening import basis
from phone_ingest.pipeline.tombstones import Tombstones
from phone_ingest.records import (
    BUILT,
    Act,
    Allotment,
    Area,
    Brief,
    Decision,
    Echo,
    Fault,
    Held,
    Outcome,
    Pool,
    Reason,
    Recording,
    Screening,
    Split,
    digest,
)
from phone_ingest.rights.gate import Gate, Ruling, strictest
from phone_ingest.store.store import Store
from phone_ingest.timeline import Span, merged, overlaps

_FREEST_FIRST = [*Pool, None]


@dataclass(frozen=True)
class Standing:
    recording: Recording
    ruling: Ruling
    """Its own, made stricter by what holds for the same bytes elsewhere."""
    outcome: Outcome | None
    decisions: Sequence[Decision] = ()
    copy_of: Recording | None = None
    echoes: frozenset[Span] = frozenset()
    """Its clips whose audio a better or an earlier recording has too."""
    is_replaced: bool = False
    """By the same audio, moved or saved again. It matters only to the releases that hold it."""
    screening: Screening | None = None
    """Under today's lists."""
    erased: Sequence[Span] = ()
    companions: Collection[Span] = ()
    """Its fragments that left with a sample which held erased audio."""
    refused: frozenset[Span] = frozenset()
    """Those of its echoes that are of a refused recording."""
    allotment: Allotment | None = None
    """None until there are splits."""

    @property
    def fault(self) -> Fault | None:
        """The first reason that it cannot be released, or None if it can."""
        if self.recording.fault or self.ruling.is_refusal:
            return self.recording.fault or self.ruling.fault
        if self.copy_of:
            return Fault(reason=Reason.DUPLICATE, detail=f"it is a copy of {self.copy_of.origin}")
        if self.outcome is None:
            step = "processed" if self.recording.content else "fetched"
            return Fault(reason=Reason.PENDING, detail=f"it has not been {step} yet")
        return self.outcome.fault or self.want_of_protection or self._want_of_clips or self.ruling.fault

    @property
    def want_of_protection(self) -> Fault | None:
        brief = self.outcome.recipe.brief if self.outcome else Brief()
        if not self.ruling.is_met_by(brief.protection, brief.disguise):
            detail = "it was cut with less protection than it needs now: run `phone-ingest process`"
            return Fault(reason=Reason.UNPROTECTED, detail=detail)
        if brief.protection.anonymizes and not self.screening:
            return Fault(reason=Reason.PENDING, detail="the deny and allow lists have yet to be applied to it")
        return None

    @property
    def _want_of_clips(self) -> Fault | None:
        if self.releasable_samples:
            return None
        if self.allotment and self.allotment.kept_out:
            shares = self.allotment.kept_out[0].shares
            return Fault(reason=Reason.HELD_OUT, detail=f"it shares a {shares} with dev or test, so is not in train")
        if self.echoes:
            return Fault(reason=Reason.DUPLICATE, detail="all its speech is in other recordings")
        if self.companions:
            return Fault(reason=Reason.RANDOMIZED, detail="its fragments left with samples that held erased audio")
        return Fault(reason=Reason.PERSONAL, detail="each of its clips may hold personal data")

    @cached_property
    def withheld(self) -> dict[Span, Reason]:
        """Clips of its analysis that are not to be released."""
        personal = dict.fromkeys(self.screening.clips if self.screening else (), Reason.PERSONAL)
        others = dict.fromkeys(self.companions, Reason.RANDOMIZED) | dict.fromkeys(self.echoes, Reason.DUPLICATE)
        others = dict.fromkeys(self._kept_out, Reason.HELD_OUT) | others
        return {clip: reason for clip, reason in others.items() if not overlaps(self.erased, *clip)} | personal

    @property
    def _kept_out(self) -> list[Span]:
        return [Span(start, end) for start, end, _ in self.allotment.kept_out] if self.allotment else []

    @property
    def split(self) -> Split:
        return self.allotment.split if self.allotment else "train"

    @property
    def has_text(self) -> bool:
        """Whether any of its clips can be transcribed."""
        return bool(self.outcome and (self.outcome.recipe.brief.texts or self.outcome.recipe.makes_transcripts))

    @property
    def barred(self) -> list[Span]:
        """What no release may hold of it, however old."""
        return merged([*self.erased, *self.refused, *(self.screening.stretches if self.screening else ())])

    @cached_property
    def losses(self) -> Counter[Reason]:
        """Within the recording."""
        losses = Counter(dict(self.outcome.losses if self.outcome else ()))
        for clip, reason in self.withheld.items():
            losses[reason] += clip.length
        return losses

    @property
    def releasable_samples(self) -> int:
        return self.num_samples - self.losses.total()

    @property
    def is_wanted(self) -> bool:
        """Whether it is worth analysing. Withheld audio is, so that it can be heard, and released at once."""
        return not (self.ruling.is_refusal or self.copy_of)

    @property
    def awaits_review(self) -> bool:
        has_fault = self.recording.fault or (self.outcome and self.outcome.fault)
        return bool(
            self.recording.content
            and self.ruling.question
            and not self.ruling.is_refusal
            and not has_fault
            and not self.is_replaced
        )

    @property
    def num_samples(self) -> int:
        """As decoded, or as the header says where it has not been. What was never fetched has none."""
        fetched = self.recording.expected_samples if self.recording.content else 0
        return (self.outcome and self.outcome.num_samples) or fetched

    @property
    def named_voices(self) -> dict[int | None, str | None]:
        """Who a steward says each voice is. Another analysis numbers its voices anew."""
        named = (d for d in self.decisions if d.act is Act.NAMED_VOICE)
        return {d.voice: d.person for d in named if self.outcome and d.about == self.outcome.recipe.id}

    @cached_property
    def edition(self) -> str:
        """Changes whenever its samples would, but not when some are barred: the rest then stay where they are."""
        metadata = (
            self.recording.description.model_dump_json(),
            self.named_voices,
            self.ruling.pool,
            self.ruling.license,
            self.split,
            self._kept_out,
        )
        return digest(self.recording.id, self.outcome and self.outcome.id, sorted(self.echoes), *metadata)

    def belongs_in(self, area: Area) -> bool:
        return self.fault is None and self.ruling.pool is not None and self.ruling.pool.area is area


def standings(store: Store) -> list[Standing]:
    """In the order of their arrival."""
    gate, tombstones, copies = gate_of(store), Tombstones(store), defaultdict(list)
    outcomes = {outcome.content: outcome for outcome in store.catalogue.analyses.read_as(Outcome)}
    recordings = sorted(store.catalogue.recordings.read(), key=_arrival)
    newest = {recording.origin: recording for recording in recordings}
    # What was refused unseen no longer matters once it has been fetched.
    for recording in (r for r in recordings if r.content or r is newest[r.origin]):
        outcome = outcomes.get(recording.content or "")
        copies[(outcome and outcome.audio) or recording.content or recording.id].append(recording)

    lists, screenings = lists_of(store), {screening.basis: screening for screening in store.catalogue.screenings.read()}
    allotments, found = {allotment.analysis: allotment for allotment in store.catalogue.allotments.read()}, []
    held = {one.content: one for one in store.catalogue.draw().held}
    for standing in (standing for group in copies.values() for standing in _among(group, outcomes, gate, held)):
        if fault := tombstones.fault(standing.recording):
            standing = replace(standing, ruling=standing.ruling.out(fault.reason, fault.detail))
        screening = screenings.get(basis(standing.outcome, lists)) if standing.outcome else None
        erased = tombstones.erased(standing.recording.content)
        companions = tombstones.companions.get(standing.outcome.id, ()) if standing.outcome else ()
        allotment = allotments.get(standing.outcome.id) if standing.outcome else None
        found.append(replace(standing, screening=screening, erased=erased, companions=companions, allotment=allotment))
    return sorted(_with_echoes(found, store.catalogue.echoes.read(), held), key=lambda s: _arrival(s.recording))


def _with_echoes(found: Sequence[Standing], echoes: Sequence[Echo], held: Collection[str]) -> list[Standing]:
    """Among those that can be released, shared audio stays with dev or test, the best rights, or the first."""
    if not echoes:
        return list(found)
    precedence = {
        s.outcome.id: (s.outcome.content not in held, _FREEST_FIRST.index(s.ruling.pool), _arrival(s.recording))
        for s in found
        if s.outcome and (not s.fault or s.fault.reason is Reason.HELD_OUT)
    }
    refusals = {s.outcome.id for s in found if s.outcome and s.ruling.reason is Reason.REFUSED}
    lost, refused = defaultdict[str, set[Span]](set), defaultdict[str, set[Span]](set)
    for echo in echoes:
        is_second = {echo.analysis, echo.other} <= precedence.keys() and precedence[echo.other] < precedence[
            echo.analysis
        ]
        if is_second or echo.other in refusals:
            lost[echo.analysis].update(echo.clips)
        if echo.other in refusals:
            refused[echo.analysis].update(echo.clips)
    return [
        replace(s, echoes=frozenset(lost[s.outcome.id]), refused=frozenset(refused[s.outcome.id]))
        if s.outcome and s.outcome.id in lost
        else s
        for s in found
    ]


def _among(
    copies: Sequence[Recording], outcomes: Mapping[str, Outcome], gate: Gate, held: Mapping[str, Held]
) -> Iterator[Standing]:
    """Of copies of the same audio the one in dev or test is kept, or the one with the best rights, or the first."""
    rulings = {copy.id: gate.judge(copy) for copy in copies}
    ranks = {id: _FREEST_FIRST.index(ruling.pool) for id, ruling in rulings.items()}
    by_date = sorted(copies, key=lambda copy: copy.stated_at)
    current = {copy.origin: copy for copy in by_date if not copy.is_gone}.values()
    kept = best = min(current or copies, key=lambda copy: (ranks[copy.id], _arrival(copy)))
    if drawn := [copy for copy in copies if copy.content in held and (rulings[copy.id].pool or copy not in current)]:
        kept = min(drawn, key=lambda copy: (copy not in current, ranks[copy.id], _arrival(copy)))

    # An operator may change their mind, so of built copies only the last word counts, and the last under the best
    # licence. What a source or an agreement asks for always does.
    by_rank = sorted(current, key=lambda copy: (-ranks[copy.id], copy.stated_at))
    built = ([copy for copy in order if copy.source == BUILT][-1:] for order in (by_date, by_rank))
    heeded = [rulings[copy.id] for copy in chain(*built, (copy for copy in copies if copy.source != BUILT))]
    protection, disguise = strictest(*(r.protection for r in heeded)), any(r.disguise for r in heeded)
    allows_voiceprints = all(ruling.allows_voiceprints for ruling in rulings.values())
    refusal = next((ruling for ruling in rulings.values() if ruling.reason is Reason.REFUSED), None)
    for copy in copies:
        is_replaced = copy not in current and copy is not kept
        # A file of dev or test that was saved again keeps its clips, under the rights of what has replaced it.
        ruling = rulings[copy.id if copy in current else kept.id if kept in current else best.id]
        if ruling.pool and drawn and held[kept.content or ""].stays_internal:
            ruling = replace(ruling, pool=Pool.INTERNAL, license=None, why="it was frozen as internal")
        ruling = replace(ruling, protection=protection, disguise=disguise, allows_voiceprints=allows_voiceprints)
        ruling = ruling.out(refusal.reason, refusal.why) if refusal else ruling
        if not current:
            ruling = ruling.out(Reason.UNAVAILABLE, "it has been removed from its source, or replaced there")
        outcome, decisions = outcomes.get(copy.content or ""), gate.decisions_on(copy)
        yield Standing(copy, ruling, outcome, decisions, None if copy is kept else kept, is_replaced=is_replaced)


def _arrival(recording: Recording) -> tuple[object, ...]:
    return recording.added_at, recording.origin
