"""Finds every state in which a crash could leave a store, and says what a store has come to."""

import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import pyarrow.parquet as pq
import pytest

from phone_ingest.pipeline import process, workers
from phone_ingest.records import Area
from phone_ingest.store.folder import FolderObjects
from phone_ingest.store.table import Table
from tests.material import Release, everything_in

# A copy is a write, in a folder.
WRITES = {FolderObjects: ("write", "create", "delete"), Table: ("put_rows", "delete", "forget_history")}


@contextmanager
def before_each_write(act):
    """One at a time, and with each key of a delete counting as a write of its own."""
    turn = threading.RLock()

    def watched(real):
        def write(*arguments, **options):
            with turn:
                act()
                return real(*arguments, **options)

        return write

    with pytest.MonkeyPatch.context() as patch:
        for kind, names in WRITES.items():
            for name in names:
                patch.setattr(kind, name, watched(getattr(kind, name)))
        delete = FolderObjects.delete
        patch.setattr(FolderObjects, "delete", lambda objects, keys: [delete(objects, [key]) for key in keys])
        yield


def crashes(folder, run):
    """Runs it to its end, and returns a copy of the store as it was before each write that changed anything.

    That is what `kill -9` leaves: unlike an exception, it lets no handler tidy up.
    """
    copies, seen = [], [_state(folder)]

    def copy():
        if (state := _state(folder)) != seen[-1]:
            seen.append(state)
            copies.append(shutil.copytree(folder, folder.with_name(f"{folder.name}-crash-{len(copies)}")))

    with before_each_write(copy):
        run()
    return copies


def _state(folder):
    return {path: path.stat().st_ino for path in folder.rglob("*") if path.is_file() and path.name != "lock"}


@contextmanager
def workers_inline():
    """The workers' writes are then seen too, and no process has to start."""

    def run_jobs(work, jobs, *_):
        with ThreadPoolExecutor(1) as thread:
            return iter(
                [(j.item, workers._result(thread.submit(work, j.item, workers.Allowance(1, 0, 1)))) for j in jobs]
            )

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(process, "run_jobs", run_jobs)
        patch.setattr(workers, "_left", np.zeros(1), raising=False)
        yield


def releases(folder):
    """What a reader gets from each manifest. Reading checks that all it names is there, whole and not doubled."""
    paths = [
        path for area in Area for path in (*folder.glob(f"{area}/latest.json"), *folder.glob(f"{area}/releases/*"))
    ]
    names = (path.relative_to(folder).as_posix() for path in paths)
    return {name: Release(folder, *name.split("/", 1)).files for name in names}


def published(folder):
    """Every file of both areas."""
    files = (item for area in Area for item in everything_in(folder / area).items())
    return {path.relative_to(folder).as_posix(): data for path, data in files}


def traces(folder, *contents):
    """The files, Parquet's rows included, that hold a piece of any of these."""
    pieces, found = [content[len(content) // 2 :][:48] if len(content) > 200 else content for content in contents], []
    for path, data in everything_in(folder).items():
        data += repr(pq.read_table(path).to_pylist()).encode() if path.suffix == ".parquet" else b""
        found += [path for piece in pieces if piece in data]
    return found


def flip_a_bit(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)
