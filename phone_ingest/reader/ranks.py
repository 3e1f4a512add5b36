"""This process's place among the ranks of a job and the workers of a loader."""

import json
import os
import sys
from typing import Any, NamedTuple, TypeVar, cast

T = TypeVar("T")


class Place(NamedTuple):
    number: int = 0
    among: int = 1


def job_rank() -> Place:
    if distributed := _process_group():
        return Place(distributed.get_rank(), distributed.get_world_size())
    if "RANK" in os.environ and "WORLD_SIZE" in os.environ:
        return Place(int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"]))
    return Place()


def loader_worker() -> Place | None:
    data = sys.modules.get("torch.utils.data")
    worker = data and data.get_worker_info()
    return Place(worker.id, worker.num_workers) if worker else None


def can_agree() -> bool:
    return _process_group() is not None


def agreed(question: str, answer: T) -> T:
    """The job's first answer to this question. Nobody waits, so a rank that reads alone cannot hang the job."""
    if not (distributed := _process_group()):
        return answer
    store = distributed.distributed_c10d._get_default_store()
    first = store.compare_set(f"phone-ingest/{question}", "", json.dumps(answer))
    return cast(T, json.loads(first))


def _process_group() -> Any:
    distributed = sys.modules.get("torch.distributed")
    return distributed if distributed and distributed.is_available() and distributed.is_initialized() else None
