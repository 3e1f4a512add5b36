import os
import signal
import time

import numpy as np

from phone_ingest.errors import PhoneError
from phone_ingest.pipeline import workers
from phone_ingest.pipeline.workers import Allowance, Job, run_jobs


def behave(item, allowance):
    if item == "die":
        os.kill(os.getpid(), signal.SIGKILL)
    if item == "hang":
        time.sleep(600)
    if item == "raise":
        raise MemoryError("out of\nmemory")
    threads = allowance.threads()
    allowance.stage(0, 1)(1)
    return threads


def test_a_worker_that_dies_or_hangs_costs_only_its_own_job():
    jobs = [Job(item, 1, 2 if item == "hang" else None) for item in ("die", "hang", "raise", "a", "b")]
    results = dict(run_jobs(behave, jobs, 2, 2, lambda done, total: None))
    assert {results.pop("a"), results.pop("b")} <= {1, 2}
    assert all(isinstance(error, PhoneError) for error in results.values())
    assert {item: str(error) for item, error in results.items()} == {
        "die": "its worker died (exit code -9)",
        "hang": "its worker hung, and was stopped",
        "raise": "MemoryError: out of memory",
    }


def test_a_long_recording_gets_the_cores_and_progress_only_rises():
    seen = []
    results = dict(run_jobs(behave, [Job("short", 5, None), Job("long", 95, None)], 2, 8, lambda *at: seen.append(at)))
    assert results["long"] == 8
    assert seen == sorted(seen)
    assert (seen[0], seen[-1]) == ((0, 100), (100, 100))


def test_the_last_job_gets_the_cores_that_the_others_have_left():
    jobs = [Job(item, 100, None) for item in "abcd"]
    assert [threads for _, threads in run_jobs(behave, jobs, 1, 4, lambda done, total: None)] == [1, 2, 2, 4]


def test_a_short_job_beside_a_long_one_gets_one_thread_until_that_is_nearly_done(monkeypatch):
    monkeypatch.setattr(workers, "_left", np.array([95.0, 5.0]), raising=False)
    long, short = Allowance(8, 0, 95), Allowance(8, 1, 5)
    assert (long.threads(), short.threads()) == (8, 1)
    long.stage(0, 1)(0.95)
    assert (long.threads(), short.threads()) == (4, 5)
