"""Which samples of which releases. It holds four bytes for each, and imports neither torch nor webdataset."""

import logging
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, get_args

import duckdb
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from phone_ingest.errors import PhoneError, one_line
from phone_ingest.reader.edition import Edition, find_manifest
from phone_ingest.reader.fetching import Item, fetch
from phone_ingest.reader.plan import Run
from phone_ingest.reader.transport import Transport
from phone_ingest.records import Pool, Protection, Split, digest
from phone_ingest.release.schema import Manifest, Row, Shard, Subset
from phone_ingest.store.arrow import schema_of
from phone_ingest.store.objects import Missing

FILES_AT_ONCE = 32

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Criteria:
    subset: str | None
    split: str | None
    where: str | None
    pools: tuple[str, ...]
    randomized: bool

    def __post_init__(self) -> None:
        choices = [("subset", self.subset, get_args(Subset)), ("split", self.split, get_args(Split))]
        for name, value, known in choices + [("pool", pool, tuple(Pool)) for pool in self.pools]:
            if value is not None and value not in known:
                raise PhoneError(f"there is no {name} {value!r}: choose from {', '.join(known)}")

    def __str__(self) -> str:
        """
        >>> print(Criteria(None, "test", "snr_db > 20", ("open",), randomized=False))
        pool open, split test, where snr_db > 20, not randomized
        """
        asked = {"pool": " or ".join(self.pools), "subset": self.subset, "split": self.split, "where": self.where}
        named = [f"{name} {value}" for name, value in asked.items() if value]
        return ", ".join(named if self.randomized else [*named, "not randomized"])

    def admits(self, shard: Shard) -> bool:
        return shard.pool in self.pools and self.subset in (None, shard.subset) and self.split in (None, shard.split)

    @property
    def conditions(self) -> list[str]:
        unmixed = f"protection NOT IN ('{Protection.RANDOMIZE}', '{Protection.BOTH}')"
        return [*([] if self.randomized else [unmixed]), *([self.where] if self.where else [])]


class Part(NamedTuple):
    """The selected rows of one shard."""

    edition: Edition
    shard: Shard
    rows: NDArray[np.int32]

    def table(self, columns: list[str] | None = None) -> pa.Table:
        return self.edition.table(self.shard, columns).take(self.rows)


@dataclass(frozen=True)
class Selection:
    editions: tuple[Edition, ...]
    parts: tuple[Part, ...]

    @property
    def sizes(self) -> list[int]:
        return [len(part.rows) for part in self.parts]

    @property
    def manifests(self) -> dict[str, Manifest]:
        return {edition.transport.url: edition.manifest for edition in self.editions}

    @cached_property
    def fingerprint(self) -> str:
        return digest(*((part.shard.sha256, zlib.crc32(part.rows.data)) for part in self.parts))

    def table(self, columns: list[str] | None = None) -> pa.Table:
        empty = schema_of(Row).empty_table()
        tables = [part.table(columns) for part in self.parts] or [empty.select(columns or empty.column_names)]
        return pa.concat_tables(tables, promote_options="default")

    def only(self, keys: Iterable[str]) -> "Selection":
        wanted = set(keys)
        narrowed = (
            part._replace(rows=part.rows[[key in wanted for key in part.table(["key"])["key"].to_pylist()]])
            for part in self.parts
        )
        return replace(self, parts=tuple(part for part in narrowed if len(part.rows)))

    def fetch(self, run: Run) -> Sequence[Item | None]:
        edition, shard, rows = self.parts[run.part]
        return fetch(edition, shard, rows[run.start : run.stop].tolist())

    def get(self, key: str) -> Item:
        starts = np.cumsum([0, *self.sizes])
        for position in np.flatnonzero(self._key_hashes == zlib.crc32(key.encode())):
            part = int(np.searchsorted(starts, position, "right")) - 1
            (edition, shard, rows), at = self.parts[part], position - starts[part]
            if edition.recent_table(shard)["key"][rows[at]].as_py() == key:
                if item := self.fetch(Run(part, at, at + 1))[0]:
                    return item
                raise KeyError(f"{key} has been withdrawn")
        raise KeyError(f"{key} is not among the selected samples")

    @cached_property
    def _key_hashes(self) -> NDArray[np.uint32]:
        keys = (key for part in self.parts for key in part.table(["key"])["key"].cast(pa.binary()).to_pylist())
        return np.fromiter(map(zlib.crc32, keys), np.uint32)


def select(releases: Sequence[tuple[Transport, Manifest]], criteria: Criteria) -> Selection:
    if len({manifest.draw for _, manifest in releases}) > 1:
        raise PhoneError("these releases were split differently, so one's train may hold the other's test: use a tag")
    opened = [_open(transport, manifest, criteria) for transport, manifest in releases]
    selection = Selection(tuple(edition for edition, _ in opened), tuple(p for _, parts in opened for p in parts))
    if not selection.parts:
        kinds = {f"{s.pool}/{s.subset}/{s.split}" for _, manifest in releases for s in manifest.shards}
        log.warning(
            "No sample is selected by: %s. The release has: %s", criteria, ", ".join(sorted(kinds)) or "nothing"
        )
    return selection


def _open(transport: Transport, manifest: Manifest, criteria: Criteria) -> tuple[Edition, list[Part]]:
    edition = Edition(transport, manifest)
    try:
        return edition, list(_parts(edition, criteria))
    except Missing:
        # A takedown may have come between the manifest and its metadata.
        if (revised := find_manifest(transport, manifest.version)) == manifest:
            raise
        return _open(transport, revised, criteria)


def _parts(edition: Edition, criteria: Criteria) -> Iterator[Part]:
    shards = list(filter(criteria.admits, edition.manifest.shards))
    files = list(map(str, edition.metadata_files(shards)))
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
        for first in range(0, len(files), FILES_AT_ONCE):
            some = slice(first, first + FILES_AT_ONCE)
            found = _matching(database, files[some], criteria.conditions)
            for index, shard in enumerate(shards[some]):
                if len(rows := found["file_row_number"][found["file_index"] == index]):
                    yield Part(edition, shard, np.sort(rows).astype(np.int32))


def _matching(database: duckdb.DuckDBPyConnection, files: list[str], conditions: list[str]) -> dict[str, Any]:
    rows = "read_parquet($files, union_by_name = true, hive_partitioning = false)"
    wanted = " AND ".join(f"({condition}\n)" for condition in conditions) or "true"
    try:
        query = f"SELECT file_index, file_row_number FROM {rows} WHERE {wanted}"
        return database.execute(query, {"files": files}).fetchnumpy()
    except duckdb.Error as error:
        raise PhoneError(f"`where` is not a condition on the metadata: {one_line(error).split(' LINE ')[0]}") from error
