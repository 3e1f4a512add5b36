"""Chores that keep a store small, quick and whole."""

import time
from collections.abc import Callable

from phone_ingest.pipeline.maintaining.audit import verify
from phone_ingest.pipeline.processing.deriving import derive
from phone_ingest.records import Area, Outcome, now
from phone_ingest.release.shelf import Shelf, listed_paths
from phone_ingest.settings import Settings
from phone_ingest.store import layout
from phone_ingest.store.objects import ANY
from phone_ingest.store.store import Store

GRACE_S = 7 * 86_400  # a run writes its objects before it commits them
TURNS = 30
LISTED_WHOLE = 1_000  # recordings
_TURN = "verified turn"


def compact(store: Store) -> None:
    with store.objects.lock():
        derive(store)  # what a batch that was killed had committed
    for table in store.catalogue.tables:
        with store.objects.lock():
            table.compact()


def remove_orphans(store: Store) -> int:
    """What killed runs and earlier recipes left behind. Returns its size in bytes."""
    with store.objects.lock() as confirm_lock:
        if store.catalogue.recordings.version() is None:  # then the catalogue is what is lost
            return 0
        is_needed, share, before = needed(store), todays_share(store), time.time() - GRACE_S
        entries = (entry for folder in layout.BY_CONTENT for entry in store.objects.entries(folder, share))
        orphans = [entry for entry in entries if entry.modified < before and not is_needed(entry.key)]
        confirm_lock()
        store.objects.delete(sorted((orphan.key for orphan in orphans), key=lambda key: not layout.is_result(key)))
        return sum(orphan.size for orphan in orphans)


def todays_share(store: Store) -> tuple[str, ...]:
    """How the contents begin whose objects are listed today: in a large store, a sixteenth of them."""
    is_large = len(store.catalogue.recordings.arrow(["id"])) > LISTED_WHOLE
    return (f"{now().toordinal() % 16:x}",) if is_large else ANY


def needed(store: Store) -> Callable[[str], bool]:
    """Whether the catalogue or a retained release refers to an object."""
    recordings, outcomes = store.catalogue.recordings.read(), store.catalogue.analyses.read_as(Outcome)
    texts = [
        *(text for recording in recordings for text in recording.texts),
        *(text for outcome in outcomes for text in outcome.recipe.brief.texts),
        *(work.text for work in store.catalogue.works.read() if work.text),
    ]
    contents = {held.content for held in recordings} | {text.content for text in texts}
    analysed = {outcome.content for outcome in outcomes if not outcome.has_failed}
    keys = {key for o in outcomes for key in (o.bundle, layout.result(o.content, o.recipe.id))}
    for shelf in (Shelf(store.objects, area) for area in Area):
        keys.update(map(shelf.key, listed_paths(shelf.retained())))

    def is_needed(key: str) -> bool:
        if key in keys or (content := layout.content_of(key)) not in contents:
            return key in keys
        return content not in analysed or not (layout.is_result(key) or layout.is_bundle(key))

    return is_needed


def verify_in_turn(store: Store, settings: Settings) -> list[str]:
    """As `verify`, but reading a thirtieth of the shards. The turn moves on only when they are whole."""
    turn = int(store.catalogue.note(_TURN) or 0)
    problems = verify(store, settings.cores, lambda shard: int(shard.sha256, 16) % TURNS == turn)
    if not problems:
        with store.objects.lock():
            store.catalogue.put_note(_TURN, str((turn + 1) % TURNS))
    return problems
