"""Applies the steward's lists to what was found in anonymized recordings. Nothing has to be heard again."""

from phone_ingest.pipeline.policy import lists_of
from phone_ingest.pipeline.tombstones import Tombstones
from phone_ingest.privacy.lists import Lists
from phone_ingest.records import Outcome, Screened, Screening, digest
from phone_ingest.store.store import Store
from phone_ingest.timeline import Span, merged, overlaps


def basis(outcome: Outcome, lists: Lists) -> str:
    return digest(outcome.id, outcome.bundle, lists.id)


def screen(store: Store) -> None:
    """Whatever is new, or was screened under other lists. The caller holds the lock."""
    catalogue, lists = store.catalogue, lists_of(store)
    done = {screening.basis for screening in catalogue.screenings.read()}
    outcomes = catalogue.analyses.read_as(Outcome)
    due = [o.content for o in outcomes if o.recipe.brief.protection.anonymizes and basis(o, lists) not in done]
    tombstones, analyses = Tombstones(store if due else None), catalogue.analyses.stream_as(Screened, due)
    catalogue.screenings.put([_screening(found, lists, tombstones.personal(found.content)) for found in analyses])


def _screening(analysis: Screened, lists: Lists, personal: list[Span]) -> Screening:
    barred = merged([*personal, *(Span(stretch.start, stretch.end) for stretch in lists.barred(analysis.stretches))])
    clips = (Span(clip.start, clip.end) for clip in analysis.clips if overlaps(barred, clip.start, clip.end))
    return Screening(
        content=analysis.content, basis=basis(analysis, lists), stretches=tuple(barred), clips=tuple(clips)
    )
