"""The main job: from a file or folder to a release."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from phone_ingest.audio.probing import prober
from phone_ingest.errors import PhoneError
from phone_ingest.pipeline.harvesting.intake import Known, fetch
from phone_ingest.pipeline.judging.policy import gate_of
from phone_ingest.pipeline.maintaining.backup import check_is_not_lost
from phone_ingest.pipeline.process import process
from phone_ingest.pipeline.release import release, withdraw
from phone_ingest.pipeline.status import Status, status
from phone_ingest.pipeline.workers import Progress
from phone_ingest.records import BUILT, Description, Recording, Rights
from phone_ingest.settings import Settings
from phone_ingest.sources.base import Item
from phone_ingest.sources.folder import local_items
from phone_ingest.speech.engine import prepare_engine
from phone_ingest.store.store import Store, store_if_any

COPY_THREADS = 4


def build(
    path: Path,
    store_url: str,
    rights: Rights,
    description: Description,
    settings: Settings,
    progress: Progress = lambda done, total: None,
) -> Status:
    """Returns the accounts of the recordings under `path`. A wrong argument changes nothing."""
    prober.start()
    check_is_not_lost(store_url, settings)
    if refusal := gate_of(store_if_any(store_url), settings).by_licence(rights).fault:
        raise PhoneError(refusal.detail)
    items = local_items(path, rights, description)
    engine = prepare_engine(settings)
    store = Store(store_url, create=True)

    recordings = _ingest(store, items)
    withdraw(store, settings)  # a narrowed right does not wait for hours of new audio
    process(store, engine, progress)
    release(store, settings)
    return status(store, recordings)


def _ingest(store: Store, items: Sequence[Item]) -> list[Recording]:
    """An unchanged file is not read again, but takes the new rights."""
    known = Known(store)

    def take(item: Item) -> Recording:
        stated = known.as_stated(item, BUILT, BUILT)
        return stated if stated.content or known.tombstones.against(stated) else fetch(store, item, stated, known)

    with ThreadPoolExecutor(COPY_THREADS) as threads:
        recordings = list(threads.map(take, items))
    if changed := [*filter(None, map(known.if_changed, recordings)), *_moved(known, recordings)]:
        with store.objects.lock():
            store.catalogue.recordings.put(changed)
    return recordings


def _moved(known: Known, found: Sequence[Recording]) -> Iterator[Recording]:
    """Earlier records of these very files, under a path that is gone or is another name for them."""
    origins = {recording.origin for recording in found}
    for recording in found:
        for earlier in known.having("content", recording.content):
            path = Path(earlier.origin)
            is_elsewhere = earlier.source == BUILT and earlier.origin not in origins and not earlier.is_gone
            if is_elsewhere and (not os.path.exists(path) or path.resolve() == Path(recording.origin).resolve()):  # noqa: PTH110
                yield earlier.model_copy(update={"is_gone": True})
