"""Which of several recordings of the same audio is released, and under whose terms."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain

from phone_ingest.pipeline.judging.standing import Standing
from phone_ingest.records import BUILT, Echo, Held, Outcome, Pool, Reason, Recording
from phone_ingest.rights.gate import Gate, strictest
from phone_ingest.timeline import Span

_FREEST_FIRST = [*Pool, None]


def with_echoes(found: Sequence[Standing], echoes: Sequence[Echo], held: Collection[str]) -> list[Standing]:
    """Among those that can be released, shared audio stays with dev or test, the best rights, or the first."""
    if not echoes:
        return list(found)
    precedence = {
        s.outcome.id: (s.outcome.content not in held, _FREEST_FIRST.index(s.ruling.pool), arrival(s.recording))
        for s in found
        if s.outcome and (not s.fault or s.fault.reason is Reason.HELD_OUT)
    }
    refusals = {s.outcome.id for s in found if s.outcome and s.ruling.reason is Reason.REFUSED}
    lost, refused = defaultdict[str, set[Span]](set), defaultdict[str, set[Span]](set)
    for echo in echoes:
        ours, theirs = precedence.get(echo.analysis), precedence.get(echo.other)
        if (ours and theirs and theirs < ours) or echo.other == echo.analysis or echo.other in refusals:
            lost[echo.analysis].update(echo.clips)
        if echo.other in refusals:
            refused[echo.analysis].update(echo.clips)
    return [
        replace(s, echoes=frozenset(lost[s.outcome.id]), refused=frozenset(refused[s.outcome.id]))
        if s.outcome and s.outcome.id in lost
        else s
        for s in found
    ]


def among_copies(
    copies: Sequence[Recording], outcomes: Mapping[str, Outcome], gate: Gate, held: Mapping[str, Held]
) -> Iterator[Standing]:
    """Of copies of the same audio the one in dev or test is kept, or the one with the best rights, or the first."""
    rulings = {copy.id: gate.judge(copy) for copy in copies}
    ranks = {id: _FREEST_FIRST.index(ruling.pool) for id, ruling in rulings.items()}
    by_date = sorted(copies, key=lambda copy: copy.stated_at)
    current = {copy.origin: copy for copy in by_date if not copy.is_gone}.values()
    kept = best = min(current or copies, key=lambda copy: (ranks[copy.id], arrival(copy)))
    if drawn := [copy for copy in copies if copy.content in held and (rulings[copy.id].pool or copy not in current)]:
        kept = min(drawn, key=lambda copy: (copy not in current, ranks[copy.id], arrival(copy)))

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


def arrival(recording: Recording) -> tuple[object, ...]:
    return recording.added_at, recording.origin
