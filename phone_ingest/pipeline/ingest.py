"""Brings local files into the store, each under the rights stated for it."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import BinaryIO

from phone_ingest.audio.container import read_header
from phone_ingest.errors import Unusable
from phone_ingest.records import Description, Reason, Recording, Rights, digest, now
from phone_ingest.sources.folder import open_file, origin_of
from phone_ingest.store import layout
from phone_ingest.store.objects import sha256_of
from phone_ingest.store.store import Store

SOURCE = "folder"
COPY_THREADS = 4


def ingest(store: Store, files: Sequence[Path], rights: Rights, description: Description) -> set[str]:
    """Returns the files' recording ids. An unchanged file is not read again, but takes the new rights."""
    known = {recording.id: recording for recording in store.catalogue.recordings.read()}
    unchanged = {(r.origin, r.stamp): r for r in known.values() if r.content}
    started = now()

    def take(path: Path) -> Recording:
        origin, stamp, content, expected_samples, fault = origin_of(path), "", None, 0, None
        try:
            with open_file(path) as file:
                stamp = _stamp(file)
                if seen := unchanged.get((origin, stamp)):
                    content, expected_samples = seen.content, seen.expected_samples
                else:
                    expected_samples = read_header(file).expected_samples
                    content = _keep_original(store, file, stamp)
        except Unusable as error:
            fault = error.fault
        found = Recording(
            id=digest(origin, content),
            source=SOURCE,
            origin=origin,
            stamp=stamp,
            content=content,
            expected_samples=expected_samples,
            rights=rights,
            description=description,
            fault=fault,
            added_at=started,
            stated_at=started,
        )
        if before := known.get(found.id):
            stated_at = before.stated_at if before.rights == rights else started
            return found.model_copy(update={"added_at": before.added_at, "stated_at": stated_at})
        return found

    with ThreadPoolExecutor(COPY_THREADS) as threads:
        recordings = list(threads.map(take, files))
    if changed := [recording for recording in recordings if known.get(recording.id) != recording]:
        with store.objects.lock():
            store.catalogue.recordings.put(changed)
    return {recording.id for recording in recordings}


def _stamp(file: BinaryIO) -> str:
    status = os.fstat(file.fileno())
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def _keep_original(store: Store, file: BinaryIO, stamp: str) -> str:
    content = sha256_of(file)
    key = layout.original(content)
    if not store.objects.exists(key):
        store.objects.write(key, file)
        if _stamp(file) != stamp:
            store.objects.delete([key])
            raise Unusable(Reason.UNREADABLE, "it changed while it was being read: build again when it is complete")
    return content
