"""Keeps the search index in step with the analyses. Whoever calls for a change holds the lock."""

from collections.abc import Collection, Iterable, Sequence
from itertools import islice

from phone_ingest.models.whisper_files import BASE
from phone_ingest.pipeline.tombstones import Tombstones
from phone_ingest.records import IndexEntry, Outcome, Screened, Wording, digest
from phone_ingest.search.index import entry_of
from phone_ingest.search.wording import without, wording_of
from phone_ingest.store import layout
from phone_ingest.store.catalogue import AT_ONCE
from phone_ingest.store.heard import read_heard
from phone_ingest.store.objects import Missing
from phone_ingest.store.store import Store
from phone_ingest.timeline import Span


def basis(outcome: Outcome) -> str:
    return digest(outcome.id, outcome.bundle)


def index(store: Store) -> None:
    """Whatever is new or was cut again, and may have words. It recognizes nothing."""
    done, analyses = _bases(store), store.catalogue.analyses
    due = [o.content for o in analyses.read_as(Outcome) if done.get(o.content) != basis(o) and _may_have_words(o, done)]
    tombstones = Tombstones(store if due else None)
    put(store, ((a, gathered(store, a, tombstones.erased(a.content))) for a in analyses.stream_as(Screened, due)))


def index_without(store: Store, analysis: Screened, erased: Sequence[Span]) -> None:
    """`analysis` is what a takedown leaves."""
    if store.objects.exists(layout.wording(analysis.content)):
        put(store, [(analysis, gathered(store, analysis, erased))])
    else:
        store.catalogue.index.delete([analysis.content])


def gathered(store: Store, analysis: Screened, erased: Sequence[Span]) -> Wording:
    """All the words that there are of it by now."""
    heard = {} if erased else read_heard(store.objects, analysis.content, analysis.recipe.brief.spoken)
    rough = heard.pop(BASE, {})  # heard only to find the place in a text
    earlier = without(stored(store, analysis.content) or Wording(), erased)
    return without(wording_of(analysis, earlier, heard.values(), [rough]), erased)


def stored(store: Store, content: str) -> Wording | None:
    try:
        return Wording.model_validate_json(store.objects.read(layout.wording(content)))
    except Missing:
        return None


def put(store: Store, wordings: Iterable[tuple[Outcome, Wording]]) -> None:
    """Entries go last: one that is missing or out of date is how the next run finds the work."""

    def written(outcome: Outcome, wording: Wording) -> IndexEntry:
        store.objects.write(layout.wording(outcome.content), wording.model_dump_json().encode())
        return entry_of(outcome.content, basis(outcome), wording)

    entries = (written(*pair) for pair in wordings)
    while some := list(islice(entries, AT_ONCE)):
        store.catalogue.index.put(some, are_new=_bases(store).keys().isdisjoint(entry.content for entry in some))


def _bases(store: Store) -> dict[str, str]:
    return {row["content"]: row["basis"] for row in store.catalogue.index.arrow(["content", "basis"]).to_pylist()}


def _may_have_words(outcome: Outcome, indexed: Collection[str]) -> bool:
    brief = outcome.recipe.brief
    was_heard = brief.texts or brief.protection.anonymizes or outcome.recipe.makes_transcripts
    return outcome.content in indexed or bool(outcome.bundle and was_heard)
