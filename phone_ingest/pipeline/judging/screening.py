"""Applies the steward's lists to what was found in anonymized recordings. Nothing has to be heard again."""

from phone_ingest.pipeline.judging.ledger import Ledger
from phone_ingest.pipeline.judging.policy import lists_of
from phone_ingest.privacy.lists import Lists
from phone_ingest.records import Screened, Screening
from phone_ingest.store.store import Store
from phone_ingest.timeline import Span, merged, overlaps


def screen(store: Store) -> Ledger:
    """Whatever is new, or was screened under other lists. The caller holds the lock."""
    ledger = Ledger.kept(store)
    if not (due := ledger.values("content", "needs_screening")):
        return ledger
    lists, personal = lists_of(store), ledger.facts.tombstones.personal
    analyses = store.catalogue.analyses.stream_as(Screened, due, without={"words"})
    store.catalogue.screenings.put([_screening(found, lists, personal(found.content)) for found in analyses])
    return Ledger.kept(store)


def _screening(analysis: Screened, lists: Lists, personal: list[Span]) -> Screening:
    barred = merged([*personal, *(Span(stretch.start, stretch.end) for stretch in lists.barred(analysis.stretches))])
    clips = (Span(clip.start, clip.end) for clip in analysis.clips if overlaps(barred, clip.start, clip.end))
    return Screening(
        content=analysis.content,
        basis=Screening.basis_of(analysis, lists.id),
        stretches=tuple(barred),
        clips=tuple(clips),
    )
