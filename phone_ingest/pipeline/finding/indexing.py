"""Keeps the search index in step with the analyses. Whoever calls for a change holds the lock."""

from collections.abc import Iterable, Sequence
from itertools import islice

from phone_ingest.models.whisper_files import BASE
from phone_ingest.pipeline.judging.ledger import Ledger
from phone_ingest.records import IndexEntry, Outcome, Screened, Wording
from phone_ingest.search.index import entry_of
from phone_ingest.search.wording import without, wording_of
from phone_ingest.store import layout
from phone_ingest.store.heard import read_heard
from phone_ingest.store.objects import Missing
from phone_ingest.store.store import Store
from phone_ingest.store.table import AT_ONCE
from phone_ingest.timeline import Span


def index(ledger: Ledger) -> None:
    """Whatever is new or was cut again, and may have words. It recognizes nothing."""
    store, erased = ledger.store, ledger.facts.tombstones.erased
    sql = """
        SELECT DISTINCT content FROM entries LEFT JOIN indexed USING (content)
        WHERE cut != indexed.basis OR (may_have_words AND indexed.basis IS NULL)
    """
    due = ledger.query(sql, indexed=store.catalogue.index.arrow(["content", "basis"]))[0].to_pylist()
    put(store, ((a, gathered(store, a, erased(a.content))) for a in store.catalogue.analyses.stream_as(Screened, due)))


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
        return entry_of(outcome.content, outcome.cut, wording)

    entries = (written(*pair) for pair in wordings)
    while some := list(islice(entries, AT_ONCE)):
        store.catalogue.index.put(some)
