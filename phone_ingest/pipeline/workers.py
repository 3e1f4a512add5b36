"""Runs work over recordings on every core, in processes that may crash or hang without harming the rest."""

import logging
import math
import multiprocessing
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray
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
_left: NDArray[np.float64]  # in a worker: the samples that each job has yet to do, shared with the other processes


@dataclass(frozen=True)
class Job(Generic[T]):
    item: T
    expected_samples: int
    time_limit_s: float | None


@dataclass(frozen=True)
class Allowance:
    """What a job is given to work with."""

    cores: int
    index: int
    size: int

    def threads(self) -> int:
        """For its next stage: its part of the work that is left, so that no core idles while the last jobs end."""
        return max(1, math.ceil(self.cores * _left[self.index] / max(1, _left.sum())))

    def stage(self, begin: float, finish: float) -> Callable[[float], None]:
        """A progress callback for the part of the job between these shares."""

        def progress(share: float) -> None:
            _left[self.index] = min(_left[self.index], self.size * (1 - begin - (finish - begin) * share))

        return progress


def run_jobs(
    work: Callable[[T, Allowance], Result], jobs: Sequence[Job[T]], workers: int, cores: int, progress: Progress
) -> Iterator[tuple[T, Result | PhoneError]]:
    """Each item with its result or its error, as they finish."""
    if not jobs:
        return
    jobs = sorted(jobs, key=lambda job: -job.expected_samples)  # short ones fill the gaps at the end
    sizes = [max(1, job.expected_samples) for job in jobs]
    context = multiprocessing.get_context("spawn")  # forking is unsafe once CUDA or Arrow has started
    left, total = np.frombuffer(shared := context.RawArray("d", sizes)), sum(sizes)
    running: dict[Future[Result], int] = {}
    finished: SimpleQueue[Future[Result]] = SimpleQueue()

    def finish(index: int, future: Future[Result]) -> None:
        left[index] = 0  # at once, since the caller may be busy committing
        finished.put(future)

    pool = ProcessPool(min(workers, len(jobs)), initializer=_start_worker, initargs=[shared], context=context)
    try:
        for index, job in enumerate(jobs):
            allowance = Allowance(cores, index, sizes[index])
            future: Future[Result] = pool.schedule(work, [job.item, allowance], timeout=job.time_limit_s)
            running[future] = index
            future.add_done_callback(partial(finish, index))
        while running:
            progress(total - float(left.sum()), total)
            try:
                future = finished.get(timeout=0.25)
            except Empty:
                continue
            yield jobs[running.pop(future)].item, _result(future)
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


def _start_worker(shared: Any) -> None:
    global _left
    _left = np.frombuffer(shared)
    share_one_heap()
    threadpool_limits(1)
    start_as_child()
