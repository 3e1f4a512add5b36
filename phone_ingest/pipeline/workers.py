"""Runs work over recordings on every core, in processes that may crash or hang without harming the rest."""

import logging
import math
import multiprocessing
from collections.abc import Callable, Iterator, MutableSequence, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Generic, TypeVar

import numpy as np
from pebble import ProcessExpired, ProcessPool
from threadpoolctl import threadpool_limits

from phone_ingest.errors import PhoneError, one_line
from phone_ingest.memory import share_one_heap
from phone_ingest.models.child import start_as_child

T = TypeVar("T")
Result = TypeVar("Result")
Progress = Callable[[float, float], None]
"""Told how much is done, and of how much, in samples."""

log = logging.getLogger(__name__)
_shares: MutableSequence[float]  # in a worker: how far each job is, shared with the parent


@dataclass(frozen=True)
class Job(Generic[T]):
    item: T
    expected_samples: int
    time_limit_s: float | None


@dataclass(frozen=True)
class Allowance:
    """What a job is given to work with."""

    threads: int
    index: int

    def stage(self, begin: float, finish: float) -> Callable[[float], None]:
        """A progress callback for the part of the job between these shares."""
        return lambda share: _shares.__setitem__(self.index, max(_shares[self.index], begin + (finish - begin) * share))


def run_jobs(
    work: Callable[[T, Allowance], Result], jobs: Sequence[Job[T]], workers: int, cores: int, progress: Progress
) -> Iterator[tuple[T, Result | PhoneError]]:
    """Each item with its result or its error, as they finish."""
    if not jobs:
        return
    # The longest go first, and get threads in proportion, so that no core idles at the end.
    jobs = sorted(jobs, key=lambda job: -job.expected_samples)
    weights = np.array([max(1, job.expected_samples) for job in jobs])
    total = int(weights.sum())
    context = multiprocessing.get_context("spawn")  # forking is unsafe once CUDA or Arrow has started
    shares = context.RawArray("d", len(jobs))
    running: dict[Future[Result], int] = {}
    finished: SimpleQueue[Future[Result]] = SimpleQueue()
    pool = ProcessPool(min(workers, len(jobs)), initializer=_start_worker, initargs=[shares], context=context)
    try:
        for index, job in enumerate(jobs):
            allowance = Allowance(math.ceil(cores * weights[index] / total), index)
            future: Future[Result] = pool.schedule(work, [job.item, allowance], timeout=job.time_limit_s)
            running[future] = index
            future.add_done_callback(finished.put)
        while running:
            progress(float(np.frombuffer(shares) @ weights), total)
            try:
                future = finished.get(timeout=0.25)
            except Empty:
                continue
            shares[index := running.pop(future)] = 1
            yield jobs[index].item, _result(future)
        progress(total, total)
    finally:
        pool.stop()  # type: ignore[no-untyped-call]
        (closing := Thread(target=pool.join)).start()
        if running:  # idle workers can do no harm, so the run need not wait for them to go
            closing.join()


def _result(future: Future[Result]) -> Result | PhoneError:
    try:
        return future.result()
    except PhoneError as error:
        return error
    except ProcessExpired as error:
        return PhoneError(f"its worker died (exit code {error.exitcode})")
    except TimeoutError:
        return PhoneError("its worker hung, and was stopped")
    except Exception as error:  # one recording must not end the night
        log.debug("A job failed", exc_info=error)
        return PhoneError(f"{type(error).__name__}: {one_line(error)}")


def _start_worker(shares: MutableSequence[float]) -> None:
    global _shares
    _shares = shares
    share_one_heap()
    threadpool_limits(1)
    start_as_child()
