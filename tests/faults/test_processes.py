"""Real processes: workers whose decoder fails, and commands that run at once."""

import os
import signal
import subprocess
import threading
from dataclasses import replace
from pathlib import Path

import pytest

from phone_ingest.audio import probing
from phone_ingest.pipeline import process
from phone_ingest.pipeline.build import _ingest, build
from phone_ingest.pipeline.maintaining.audit import lineage, verify
from phone_ingest.pipeline.processing import analyse
from phone_ingest.pipeline.workers import run_jobs
from phone_ingest.records import Description
from phone_ingest.sources.folder import local_items
from phone_ingest.store import layout
from phone_ingest.store.objects import sha256_of
from phone_ingest.store.store import Store
from tests.audio.test_probing import die
from tests.conftest import PROGRAM, ROOT
from tests.faults.conftest import BUILD, OPEN, SETTINGS, built, keys_of, restate
from tests.faults.harness import releases, traces
from tests.material import Release


def analyse_with_a_bad_decoder(task, allowance):
    """Runs in the worker."""
    decode = analyse.decode

    def bad_decode(*arguments):
        if task.content == os.environ["DIES_ON"]:
            os.kill(os.getpid(), signal.SIGKILL)
        if task.content == os.environ["HANGS_ON"]:
            threading.Event().wait()
        return decode(*arguments)

    analyse.decode = bad_decode
    try:
        return analyse.analyse(task, allowance)
    finally:
        analyse.decode = decode


def test_a_decoder_that_dies_or_hangs_costs_one_file_until_the_next_build(origins, tmp_path, monkeypatch):
    (inputs := tmp_path / "in").mkdir()
    for name, origin in origins.items():
        (inputs / f"{name}.wav").symlink_to(origin)
    for variable, name in (("DIES_ON", "dialogo"), ("HANGS_ON", "ritirata")):
        with Path(origins[name]).open("rb") as file:
            monkeypatch.setenv(variable, sha256_of(file))

    def impatiently(_, jobs, *rest):
        assert all(job.time_limit_s for job in jobs)
        jobs = [replace(job, time_limit_s=1) if job.item.content == os.environ["HANGS_ON"] else job for job in jobs]
        return run_jobs(analyse_with_a_bad_decoder, jobs, *rest)

    def released():
        return {Path(origin).stem for origin in lineage(Store(str(folder)))["origin"].to_pylist()}

    monkeypatch.setattr(process, "run_jobs", impatiently)
    summary = build(inputs, str(folder := tmp_path / "store"), OPEN, Description(), SETTINGS)
    assert {Path(notice.origin).stem: notice.detail for notice in summary.failed} == {
        "dialogo": "its worker died (exit code -9); the next run tries again",
        "ritirata": "its worker hung, and was stopped; the next run tries again",
    }
    assert (summary.rejected, released()) == ([], {"altra"})
    assert (built(inputs, folder).failed, released()) == ([], set(origins))
    assert verify(Store(str(folder)), 1) == []


@pytest.mark.parametrize("span", [[], ["--from", "1", "--to", "2"]])
def test_a_file_that_kills_the_decoder_can_still_be_taken_down(command, origins, tmp_path, monkeypatch, span):
    store, audio = Store(str(tmp_path / "store"), create=True), Path(origins["dialogo"])
    _ingest(store, local_items(audio, OPEN, Description()))
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setattr(probing, "_marks", die)
    probing.prober._stop()  # the next one can import `die`
    assert traces(tmp_path / "store", audio.read_bytes())
    done = command("takedown", "--store", tmp_path / "store", "--origin", audio, *span, "--reason", "asked", "--yes")
    assert done.status == 0, done.error
    assert list(store.objects.keys(layout.ORIGINALS)) == []


def at_once(store, *lines):
    """They start work together: the lock is held until each says that it is waiting."""
    with store.objects.lock():
        commands = ([PROGRAM, *line, "--store", store.objects.url] for line in lines)
        running = [subprocess.Popen(c, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) for c in commands]
        are_waiting = [any("Waiting for another run" in line for line in one.stderr) for one in running]
    errors = [one.communicate()[1] for one in running]
    assert [one.returncode for one in running] == [0] * len(lines), errors
    assert all(are_waiting)


def test_two_builds_at_once_with_a_file_in_common(origins, folder, tmp_path, monkeypatch):
    def spans(store):
        return sorted((Path(row["origin"]).name, row["start_s"], row["end_s"]) for row in lineage(store).to_pylist())

    for part, names in (("one", ["ritirata", "dialogo"]), ("two", ["dialogo", "altra"])):
        (tmp_path / part).mkdir()
        for name in names:
            (tmp_path / part / f"{name}.wav").symlink_to(origins[name])
    monkeypatch.setenv("PHONE_INGEST_CORES", "1")
    store = Store(str(tmp_path / "new"), create=True)
    at_once(store, *(["build", tmp_path / part, *BUILD] for part in ("one", "two")))
    assert spans(store) == spans(Store(str(folder)))
    assert len(Release(tmp_path / "new").rows) == len(spans(store))
    assert verify(store, 1) == []


def test_a_release_and_a_takedown_at_once(store, folder, origins):
    """Whichever goes first, what the release would add is in no release afterwards."""
    keys, internal = keys_of(folder, origins["altra"]), Release(folder, "internal").files
    expected = Release(folder).files
    restate(store, origins["altra"], OPEN)
    at_once(store, ["release"], ["takedown", "--origin", origins["altra"], "--reason", "asked", "--yes"])
    assert all(files in (expected, {}) for files in releases(folder).values())
    assert Release(folder).files == expected
    assert traces(folder, b"altra.wav", *(internal[f"{key}.flac"] for key in keys)) == []
    assert verify(store, 1) == []
