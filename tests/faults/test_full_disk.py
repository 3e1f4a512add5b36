"""A full disk stops a command with one clear line, condemns no recording, and costs nothing once there is room."""

import errno
import os
import shutil
import tempfile
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import pytest
import soundfile

from phone_ingest.pipeline.maintaining.audit import verify
from phone_ingest.pipeline.status import status
from phone_ingest.store import layout
from phone_ingest.store.folder import FolderObjects
from phone_ingest.store.store import Store
from tests.faults.conftest import BUILD, keys_of
from tests.faults.harness import releases, traces
from tests.material import Release

needs_dev_full = pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no /dev/full")


@contextmanager
def store_filling_up(at):
    """From the first write of a key that holds `at`."""
    write = FolderObjects.write

    def no_room(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def filling(objects, key, data):
        if at in key:
            patch.setattr(os, "fsync", no_room)
        write(objects, key, data)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(FolderObjects, "write", filling)
        yield


@contextmanager
def scratch_full_for(number):
    """That scratch file is on a device which is always full. Yields a list that is empty if there were fewer."""
    real, numbers, reached = tempfile.TemporaryFile, count(), []

    def scratch():
        if next(numbers) != number:
            return real()
        reached.append(number)
        return Path("/dev/full").open("w+b")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tempfile, "TemporaryFile", scratch)
        yield reached


def finishes_with_room(command, folder, origin):
    assert status(Store(str(folder))).rejected == []
    assert command("build", origin, "--store", folder, *BUILD).status == 0
    assert Release(folder).rows.keys() >= set(keys_of(folder, origin)) != set()
    assert verify(Store(str(folder)), 1) == []


@pytest.mark.parametrize("at", [layout.ORIGINALS, layout.RESULTS, "public/shards"])
def test_a_build_that_fills_the_store(command, origins, tmp_path, at):
    with store_filling_up(at):
        stopped = command("build", origins["altra"], "--store", folder := tmp_path / "new", *BUILD)
    assert stopped.status == 1
    assert f"no space is left for the store at {folder}" in stopped.error
    assert not any((folder / "private/partial").iterdir())
    finishes_with_room(command, folder, origins["altra"])


@needs_dev_full
def test_a_build_with_no_room_for_any_one_scratch_file(command, origins, tmp_path):
    for number in count():
        with scratch_full_for(number) as reached:
            stopped = command("build", origins["altra"], "--store", folder := tmp_path / str(number), *BUILD)
        if not reached:
            break
        assert stopped.status == 1
        assert f"no space is left for {tempfile.gettempdir()} (TMPDIR)" in stopped.error
        finishes_with_room(command, folder, origins["altra"])
    assert number >= 3


@needs_dev_full
@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
def test_a_takedown_with_no_room_for_any_one_scratch_file(command, folder, origins, tmp_path):
    key = keys_of(folder, origins["dialogo"])[1]
    takedown, flac = ("takedown", "--key", key, "--reason", "asked", "--yes"), Release(folder).files[f"{key}.flac"]
    results = []
    for number in count():
        with scratch_full_for(number) as reached:
            stopped = command(*takedown, "--store", copy := shutil.copytree(folder, tmp_path / str(number)))
        if reached:
            assert (stopped.status, "no space is left" in stopped.error) == (1, True)
            assert command("release", "--store", copy).status == 0
        lengths = [soundfile.info(original).frames for original in sorted((copy / layout.ORIGINALS).iterdir())]
        results.append((releases(copy), lengths, traces(copy, flac)))
        if not reached:
            break
    assert number >= 4
    assert all(result == (*results[-1][:2], []) for result in results)
