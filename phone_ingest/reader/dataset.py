"""What `load` returns: a WebDataset pipeline, and so a torch `IterableDataset` wherever torch is installed."""

import logging
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, TypedDict

import pyarrow as pa
import webdataset

from phone_ingest.errors import PhoneError, counted
from phone_ingest.reader.decoding import decoded
from phone_ingest.reader.epoch import Lane
from phone_ingest.reader.fetching import Item
from phone_ingest.reader.plan import share
from phone_ingest.reader.ranks import Place, job_rank, loader_worker
from phone_ingest.reader.selection import Selection
from phone_ingest.release.schema import Manifest

log = logging.getLogger(__name__)


class State(TypedDict):
    """A place in an epoch. It is the same on every rank, and fit for JSON."""

    versions: list[int]
    fingerprint: str
    seed: int
    epoch: int
    samples: int
    """Of one process or worker, where that was asked for its own state. Otherwise the place is in `batches`."""
    batches: int
    batch_size: int
    world_size: int
    workers: int


@dataclass(frozen=True)
class ReadOptions:
    seed: int
    shuffle: bool
    decode: bool
    pad: bool
    """Whether ranks are evened out by repeating a few samples, or by leaving a few out."""
    rank: Place | None
    """None asks the job at each epoch, since a framework may start its ranks after the data is loaded."""


class SharedProgress:
    """Counters in memory that a loader's workers share, so that persistent ones hear of a new epoch."""

    NAMES = ("epoch", "batches", "batch_size", "workers", "reads_ahead")

    def __init__(self) -> None:
        torch, zeros = sys.modules.get("torch"), [0] * len(self.NAMES)
        self._values = torch.tensor(zeros, device="cpu").share_memory_() if torch else zeros

    def __getitem__(self, name: str) -> int:
        return int(self._values[self.NAMES.index(name)])

    def update(self, **values: int) -> None:
        for name, value in values.items():
            self._values[self.NAMES.index(name)] = value


class Reader(webdataset.pytorch.IterableDataset, webdataset.FluidInterface):  # type: ignore[misc]
    def __init__(self, selection: Selection, options: ReadOptions, total: int | None = None) -> None:
        """`total` is the count that the ranks agreed on."""
        self._selection, self._options, self._progress = selection, options, SharedProgress()
        self._total = sum(selection.sizes) if total is None else total
        self._rank_in_parent = Place()
        self._yielded = 0
        self._own_checkpoint = (0, 0)  # an epoch, and the samples of it that this process or worker had yielded

    @property
    def manifests(self) -> dict[str, Manifest]:
        """By the URL of each area."""
        return self._selection.manifests

    @property
    def versions(self) -> dict[str, int]:
        return {url: manifest.version for url, manifest in self.manifests.items()}

    @property
    def rows(self) -> pa.Table:
        """The metadata of all the selected samples, in the order of `each`. It is read anew each time."""
        return self._selection.table()

    def columns(self, *names: str) -> pa.Table:
        """Like `rows`, for a corpus too large to hold whole."""
        return self._selection.table(list(names))

    def only(self, keys: Iterable[str]) -> "Reader":
        return Reader(self._selection.only(keys), self._options)

    def get(self, key: str) -> Item:
        """One of the selected samples, with one range request. Raises `KeyError`."""
        return self._finished(self._selection.get(key))

    def each(self) -> Iterator[Item]:
        """Every selected sample once, in the stored order, whatever the rank, worker and epoch."""
        everything = Lane(self._selection, range(sum(self._selection.sizes)))
        return map(self._finished, filter(None, everything.samples()))

    def __len__(self) -> int:
        """The samples that each rank gets in an epoch."""
        each, left_over = divmod(self._total, self._rank.among)
        return each + bool(left_over and (self._options.pad or not each))

    def __iter__(self) -> Iterator[Item]:
        rank, progress, in_worker = self._rank, self._progress, loader_worker()
        worker, batches = in_worker or Place(), progress["batches"]
        own_epoch, own_samples = self._own_checkpoint
        done = own_samples if own_epoch == progress["epoch"] else 0
        if (batches or done) and progress["workers"] != worker.among:
            raise PhoneError(f"the checkpoint was made with {counted(progress['workers'], 'worker')}: use as many")
        progress.update(workers=worker.among, reads_ahead=bool(in_worker))
        # A loader takes a batch from each worker in turn, and starts again from its first.
        turn = (worker.number + batches) % worker.among
        self._yielded = done + len(share(batches, turn, worker.among)) * progress["batch_size"]
        mine, first = share(len(self), turn, worker.among), rank.number * len(self)
        seed = (self._options.seed, progress["epoch"]) if self._options.shuffle else None
        lane = Lane(self._selection, range(first + mine.start, first + mine.stop), seed, keeps_count=rank.among > 1)
        return self._counting(lane.samples(self._yielded))

    def set_epoch(self, epoch: int) -> None:
        """Call it before each epoch. For the epoch of a checkpoint, it keeps the checkpoint's place."""
        if epoch != self._progress["epoch"]:
            self._progress.update(epoch=epoch, batches=0, reads_ahead=False)
            self._yielded, self._own_checkpoint = 0, (epoch, 0)

    def state_dict(self, batches: int | None = None, batch_size: int = 1) -> State:
        """Behind a plain loader, say how many batches of this epoch have been used: its workers read ahead."""
        if batches is None and self._progress["reads_ahead"] and not loader_worker():
            raise PhoneError("a loader's workers read ahead: call state_dict(batches, batch_size)")
        return State(
            versions=list(self.versions.values()),
            fingerprint=self._selection.fingerprint,
            seed=self._options.seed,
            epoch=self._progress["epoch"],
            samples=self._yielded if batches is None else 0,
            batches=batches or 0,
            batch_size=batch_size,
            world_size=self._rank.among,
            workers=self._progress["workers"],
        )

    def load_state_dict(self, state: State) -> None:
        """Go on from a checkpoint. What came before it is not fetched again."""
        if state["versions"] != list(self.versions.values()):
            raise PhoneError(f"the checkpoint is of release {state['versions']}: pass it to load(resume=...)")
        if (state["batches"] or state["samples"]) and state["world_size"] != self._rank.among:
            raise PhoneError(f"the checkpoint was made with {counted(state['world_size'], 'rank')}: use as many")
        if state["fingerprint"] != self._selection.fingerprint:
            log.warning("The selected samples have changed since the checkpoint: this epoch may repeat or miss some")
        self._options = replace(self._options, seed=state["seed"])
        self._yielded, self._own_checkpoint = state["samples"], (state["epoch"], state["samples"])
        self._progress.update(
            epoch=state["epoch"],
            batches=state["batches"],
            batch_size=state["batch_size"],
            workers=state["workers"],
            reads_ahead=bool(state["batches"]),
        )

    def compose(self, *stages: Callable[..., Any]) -> Any:
        """What WebDataset's `map`, `select`, `batched` and the like are made of."""
        return webdataset.FluidWrapper(self).compose(*stages)

    def __getstate__(self) -> dict[str, Any]:
        # A spawned worker is in no process group.
        return vars(self) | {"_rank_in_parent": self._rank}

    @property
    def _rank(self) -> Place:
        found = job_rank()
        return self._options.rank or (found if found.among > 1 else self._rank_in_parent)

    def _counting(self, places: Iterator[Item | None]) -> Iterator[Item]:
        for item in places:
            self._yielded += 1
            if item:
                yield self._finished(item)

    def _finished(self, item: Item) -> Item:
        return decoded(item) if self._options.decode else item
