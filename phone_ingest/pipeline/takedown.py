"""Decides all that a takedown erases, copies included, and records it. From then on any run can finish it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from phone_ingest.audio.fingerprint import Marks, Shared, find_shared, sample_of
from phone_ingest.audio.probing import prober
from phone_ingest.errors import PhoneError, Unusable
from phone_ingest.pipeline.exporting.export_log import exports_holding
from phone_ingest.pipeline.judging.ledger import Ledger
from phone_ingest.pipeline.judging.standing import Standing
from phone_ingest.pipeline.judging.tombstones import ban
from phone_ingest.pipeline.processing.echoes import NEAR, stored_marks
from phone_ingest.pipeline.stewarding.targets import Finder, Request, Target
from phone_ingest.records import Analysis, Area, Companion, Cut, Receipt, Recording, Screened, Takedown
from phone_ingest.release.lineage import Lineage, shards_of
from phone_ingest.release.shelf import Shelf
from phone_ingest.store import layout
from phone_ingest.store.database import listed, tuples
from phone_ingest.store.objects import Missing
from phone_ingest.store.store import Store
from phone_ingest.timeline import Span, merged, outside, overlaps


@dataclass
class Plan:
    """By the content of each original."""

    ledger: Ledger
    cuts: dict[str, Cut] = field(default_factory=dict)
    marks: dict[str, Marks] = field(default_factory=dict)
    bans: set[str] = field(default_factory=set)
    targets: list[Target] = field(default_factory=list)
    copies: list[Standing] = field(default_factory=list)
    """Recordings that were not named, and hold some of the same audio."""

    @property
    def store(self) -> Store:
        return self.ledger.store

    def add(self, cut: Cut, analysis: Analysis | None) -> None:
        """Widened to whole clips, and to the whole recording if no clip would stay."""
        before = self.cuts.get(cut.content)
        spans = None
        if cut.spans is not None and (before is None or before.spans is not None):
            spans = merged([*cut.spans, *((before and before.spans) or ())])
            if analysis and analysis.clips:
                hit = [Span(c.start, c.end) for c in analysis.clips if overlaps(spans, c.start, c.end)]
                spans = None if len(hit) == len(analysis.clips) else merged([*spans, *hit])
        if spans is not None and not outside(spans, Span(0, cut.num_samples)):
            spans = None
        people = (*cut.people, *(before.people if before else ()))
        self.cuts[cut.content] = cut.model_copy(update={"spans": spans and tuple(spans), "people": people})
        if cut.content not in self.marks:
            self.marks[cut.content] = _marks(self.store, cut, analysis)
        if spans is None:
            self.bans.add(ban(self.store, "content", cut.content))
            self.bans.update(ban(self.store, "audio", audio) for audio in [analysis and analysis.audio] if audio)

    @property
    def erased(self) -> dict[str, Sequence[Span]]:
        """By recording."""
        cut = self.ledger.query("SELECT id, content FROM entries WHERE content IN (FROM cut)", cut=listed(self.cuts))
        return {id: _spans(self.cuts[content]) for id, content in tuples(cut)}

    def record(self, **receipt: object) -> Receipt:
        whole = {content for content, cut in self.cuts.items() if cut.spans is None}
        origins = set(self.ledger.values("origin", "content IN (FROM whole)", whole=listed(whole)))
        origins |= {target.standing.recording.origin for target in self.targets if target.spans is None}
        is_saved_over = "origin IN (FROM origins) AND content IS NOT NULL AND content NOT IN (FROM whole)"
        origins -= set(self.ledger.values("origin", is_saved_over, origins=listed(origins), whole=listed(whole)))
        personal = {s.content: s.stretches for s in self.store.catalogue.screenings.read(self.cuts.keys() - whole)}
        takedown = Takedown.model_validate(
            {
                **receipt,
                "bans": sorted(self.bans | {ban(self.store, "origin", origin) for origin in origins}),
                "cuts": [cut.model_copy(update={"personal": personal.get(c, ())}) for c, cut in self.cuts.items()],
                "marks": [self.marks[content].tolist() for content in self.cuts],
                "exports": exports_holding(self.store, self.erased),
            }
        )
        self.store.catalogue.takedowns.put([takedown])
        return takedown


def plan(store: Store, request: Request) -> Plan:
    """Changes nothing."""
    finder = Finder(ledger := Ledger(store))
    found = Plan(ledger, targets=list(finder.targets(request)), bans=finder.bans)
    named = defaultdict[str, list[Target]](list)
    for target in found.targets:
        if content := target.standing.recording.content:
            named[content].append(target)
    for content, analysis in _analyses(store, named):
        for target in named[content]:
            spans, length = target.spans and tuple(target.spans), target.standing.num_samples
            found.add(Cut(content=content, num_samples=length, spans=spans, people=target.people), analysis)

    lengths = dict(tuples(ledger.query("SELECT content, num_samples FROM entries WHERE content IS NOT NULL")))
    copies = _in_copies(found.cuts, found.marks, stored_marks(store), lengths)
    same_audio = """
        SELECT DISTINCT original.content, copy.content FROM entries original JOIN entries copy USING (audio)
        WHERE original.content IN (FROM named) AND copy.content != original.content
    """
    for original, copy in tuples(ledger.query(same_audio, named=listed(named))):
        copies[copy] += _spans(found.cuts[original])
    for content, analysis in _analyses(store, copies):
        found.add(Cut(content=content, num_samples=lengths[content], spans=tuple(copies[content])), analysis)
    chosen = {target.standing.recording.id for target in found.targets}
    found.copies = ledger.standings(found.erased.keys() - chosen)
    return found


def record_takedown(store: Store, request: Request, by: str, reason: str) -> Receipt | None:
    """`withdraw` then carries it out. None if there was nothing left to take down."""
    if not reason.strip():
        raise PhoneError("a takedown needs a reason")
    with store.objects.lock():
        if not (found := plan(store, request)).targets:
            return None
        return found.record(by=by, reason=reason, kind=request.kind, companions=list(_companions(found)))


def _companions(found: Plan) -> Iterator[Companion]:
    store, erased = found.store, found.erased
    lineage = Lineage(store.catalogue, shards_of(m for area in Area for m in Shelf(store.objects, area).retained()))
    fragments = {(id, span) for _, id, span in lineage.spans("key", set().union(*lineage.holding((), erased).values()))}
    fragments = {(id, span) for id, span in fragments if not overlaps(erased.get(id, ()), *span)}
    contents = {s.recording.content or "": s.recording.id for s in found.ledger.standings({id for id, _ in fragments})}
    for analysis in store.catalogue.analyses.stream_as(Screened, list(contents)):
        clips = (Span(clip.start, clip.end) for clip in analysis.clips)
        yield from (Companion(analysis.id, *clip) for clip in clips if (contents[analysis.content], clip) in fragments)


def catch_up(ledger: Ledger) -> Ledger:
    """With recordings that are banned and came in all the same, from a racing harvest or under another name."""
    store, tombstones = ledger.store, ledger.facts.tombstones
    due = {cut.content for r in tombstones.receipts if not r.finished_at for cut in r.cuts if cut.spans is None}
    late = defaultdict[Receipt, list[Recording]](list)
    for recording in store.catalogue.recordings.read(ledger.values("id", "is_banned")):
        if recording.content and recording.content not in due and (receipt := tombstones.against(recording)):
            late[receipt].append(recording)
    for receipt, recordings in late.items():
        found, lengths = Plan(ledger), {r.content or "": r.expected_samples for r in recordings}
        for content, analysis in _analyses(store, lengths):
            found.add(Cut(content=content, num_samples=lengths[content]), analysis)
        _follow(receipt, found)
    return Ledger.kept(store) if late else ledger


def catch_returning_audio(store: Store, analyses: Sequence[Analysis]) -> None:
    """Before new analyses are committed, under the lock: whatever they hold of erased audio is erased again."""
    if not (takedowns := store.catalogue.takedowns.read()):
        return
    ledger, by_content = Ledger.kept(store), {analysis.content: analysis for analysis in analyses}
    tombstones = ledger.facts.tombstones
    lengths = {content: analysis.num_samples for content, analysis in by_content.items()}
    new = [(analysis.content, np.array(analysis.marks, np.int64)) for analysis in analyses]
    for takedown in takedowns:
        cuts = {cut.content: cut for cut in takedown.cuts}
        marks = {content: np.array(some, np.int64) for content, some in zip(cuts, takedown.marks, strict=True)}
        returning = {c: tuple(spans) for c, spans in _in_copies(cuts, marks, new, lengths).items()}
        found = Plan(ledger)
        for content, analysis in by_content.items():
            is_banned = analysis.audio and (by := tombstones.banning("audio", analysis.audio)) and by.id == takedown.id
            if content in cuts:  # its worker may have read the original before it was erased
                found.add(cuts[content], analysis)
            elif is_banned or content in returning:
                spans = None if is_banned else returning[content]
                found.add(Cut(content=content, num_samples=lengths[content], spans=spans), analysis)
        if found.cuts:
            _follow(takedown, found)


def _follow(receipt: Receipt, found: Plan) -> None:
    found.record(by=receipt.by, reason=receipt.reason, kind=receipt.kind, follows=receipt.follows or receipt.id)


def _in_copies(
    cuts: Mapping[str, Cut], marks: Mapping[str, Marks], others: Iterable[tuple[str, Marks]], lengths: Mapping[str, int]
) -> defaultdict[str, list[Span]]:
    """Where these cuts fall in other recordings."""
    alignments: list[list[Shared]] = []
    for shared in sorted(find_shared(marks, others), key=lambda shared: (shared.new, shared.other, shared.shift)):
        if alignments and shared.lines_up_with(alignments[-1][-1]):
            alignments[-1].append(shared)
        else:
            alignments.append([shared])
    found = defaultdict[str, list[Span]](list)
    for alignment in alignments:
        original, other, _, shift = alignment[0]
        if other not in lengths:
            continue
        common = Span(max(0, -shift), min(cuts[original].num_samples, lengths[other] - shift))
        matched = _widened(merged(shared.span for shared in alignment), marks[original], common)
        for span in _spans(cuts[original]):
            if parts := outside(outside(matched, span), span):
                found[other] += [Span(max(0, start + shift), end + shift) for start, end in parts]
    return found


def _widened(matched: Sequence[Span], marks: Marks, common: Span) -> Sequence[Span]:
    """Marks are sparse. What lies between close matches is shared too, and so is an end that has no marks."""
    start, end, times = matched[0].start, matched[-1].end, [sample_of(mark) for mark in marks.tolist()]
    if 3 * sum(span.length for span in matched) < end - start:
        return matched
    differs_before = any(common.start <= at < start - NEAR for at in times)
    differs_after = any(end + NEAR < at < common.end for at in times)
    return [Span(start if differs_before else common.start, end if differs_after else common.end)]


def _spans(cut: Cut) -> Sequence[Span]:
    return cut.spans or [Span(0, cut.num_samples)]


def _analyses(store: Store, contents: Iterable[str]) -> Iterator[tuple[str, Analysis | None]]:
    left = set(contents)
    for analysis in store.catalogue.analyses.stream_as(Analysis, list(left)):
        left.remove(analysis.content)
        yield analysis.content, analysis
    yield from ((content, None) for content in left)


def _marks(store: Store, cut: Cut, analysis: Analysis | None) -> Marks:
    if analysis and analysis.marks:
        return np.array(analysis.marks, np.int64)
    with suppress(Missing, Unusable), store.objects.open(layout.original(cut.content)) as file:
        return prober.marks(file, cut.num_samples)
    return np.zeros(0, np.int64)
