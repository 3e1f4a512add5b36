"""A Delta Lake table of typed records. Anyone reads; only the holder of the lock writes."""

import hashlib
import threading
from collections.abc import Callable, Collection, Iterator, Sequence, Set
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any, Generic, TypeVar, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from deltalake import CommitProperties, DeltaTable, WriterProperties, write_deltalake
from deltalake.exceptions import DeltaError, TableNotFoundError
from tenacity import retry, retry_if_exception_type, stop_after_attempt

from phone_ingest.errors import Transient, one_line
from phone_ingest.records import Record
from phone_ingest.store.arrow import schema_of, to_table
from phone_ingest.store.data_file import DataFile, Mask, at_path
from phone_ingest.store.database import listed, tuples
from phone_ingest.store.layout import CATALOGUE
from phone_ingest.store.objects import Missing, Objects

R = TypeVar("R", bound=Record)
View = TypeVar("View", bound=Record)
Read = TypeVar("Read", bound=Callable[..., object])

AT_ONCE = 500
REVISION = pa.field("revision", pa.int64())
"""A column beside the record's own: its checksum, which shows a change without the row being read."""
_CONFIGURATION = {
    # The log outlives the rows, and its column statistics would quote their names and paths.
    "delta.dataSkippingNumIndexedCols": "0",
    "delta.logRetentionDuration": "interval 2 days",
    "delta.checkpointInterval": "10",
}


def _retried(read: Read) -> Read:
    """A takedown may remove the files of the version that a reader opened, and the answer to a commit may be lost."""
    return cast(Read, retry(retry=retry_if_exception_type(Transient), stop=stop_after_attempt(4), reraise=True)(read))


class Table(Generic[R]):
    def __init__(self, objects: Objects, name: str, kind: type[R], key: str, read_together: int = 20_000) -> None:
        """To read one row is to decode `read_together` of them."""
        self.objects, self.name, self.kind, self.key = objects, name, kind, key
        self._folder = f"{CATALOGUE}/{name}"
        self._properties = WriterProperties(max_row_group_size=read_together, compression="SNAPPY")
        self._delta: DeltaTable | None = None
        self._version: int | None = None
        self._files: dict[str, DataFile] = {}
        self._in_use = threading.RLock()

    @cached_property
    def nothing(self) -> pa.Table:
        return schema_of(self.kind).append(REVISION).empty_table()

    def put(self, records: Sequence[R]) -> None:
        """Add the records in one commit, each replacing the one with its key."""
        if records:
            self.put_rows(self.rows_of(list({getattr(record, self.key): record for record in records}.values())))

    def rows_of(self, records: Sequence[R]) -> pa.Table:
        checksums = b"".join(hashlib.sha256(record.model_dump_json().encode()).digest()[:8] for record in records)
        return to_table(self.kind, records).append_column(REVISION, [np.frombuffer(checksums, "<i8")])

    @_retried
    def put_rows(self, rows: pa.Table) -> None:
        """Only the files that hold a replaced row are written again."""
        # If anyone has committed since the keys were read, this one included, they are read again: no key is doubled.
        options: dict[str, Any] = {"mode": "append", "commit_properties": CommitProperties(max_commit_retries=0)}
        with self._opened() as table:
            stored = [pc.is_in(file.whole([self.key])[0], rows[self.key]).to_numpy() for file in self._files_of(table)]
            if any(is_replaced.any() for is_replaced in stored):
                options["mode"] = "overwrite"
                if all(map(np.all, stored)):
                    options["schema_mode"] = "overwrite"
                else:
                    options["predicate"] = self._among(rows[self.key].to_pylist())
            if table is None:
                options |= {
                    "mode": "error",
                    "storage_options": self.objects.delta_options(),
                    "configuration": _CONFIGURATION,
                }
            write_deltalake(table or self._uri, rows, writer_properties=self._properties, **options)

    def drop(self) -> None:
        """The log goes last, so that what a crash leaves is still found to be damaged."""
        with self._in_use:
            self.objects.delete([key for key in self.objects.keys(self._folder) if "/_delta_log/" not in key])
            self.objects.delete(list(self.objects.keys(self._folder)))
            self._close()

    def delete(self, keys: Collection[str]) -> None:
        if keys:
            with self._opened() as table:
                if table is not None:
                    table.delete(self._among(keys), self._properties)

    def forget_history(self) -> None:
        """Remove the files that hold deleted and replaced rows."""
        with self._opened() as table:
            if table is not None:
                table.vacuum(0, dry_run=False, enforce_retention_duration=False, full=True)

    def compact(self) -> None:
        """Merge small files, and drop those that no reader of the last day can need."""
        with self._opened() as table:
            if table is not None:
                table.optimize.compact(max_concurrent_tasks=1, writer_properties=self._properties)
                table.create_checkpoint()
                table.cleanup_metadata()
                table.vacuum(24, dry_run=False, enforce_retention_duration=False, full=True)

    def version(self) -> int | None:
        with self._opened() as table:
            return None if table is None else table.version()

    def read(self, keys: Collection[str] | None = None) -> list[R]:
        return self.read_as(self.kind, keys)

    @_retried
    def read_as(
        self, view: type[View], keys: Collection[str] | None = None, without: Set[str] = frozenset()
    ) -> list[View]:
        """Only the columns that `view` has. Fields with the names in `without` are left at their defaults."""
        parts = self._rows(schema_of(view, frozenset(without)), keys)
        return [
            view.model_validate(row)
            for rows in parts
            for batch in rows.to_batches(AT_ONCE)
            for row in batch.to_pylist()
        ]

    def stream_as(self, view: type[View], keys: Collection[str], without: Set[str] = frozenset()) -> Iterator[View]:
        """For more large records than should be held at once. They come in the table's order."""
        stored = self.arrow([self.key])[0] if keys else listed(())[0]
        ordered = stored.filter(pc.is_in(stored, listed(keys)[0])).to_pylist()
        for start in range(0, len(ordered), AT_ONCE):
            yield from self.read_as(view, ordered[start : start + AT_ONCE], without)

    @_retried
    def arrow(self, columns: list[str]) -> pa.Table:
        """Of all rows. A path such as `description.work` gives the column `work`."""
        with self._errors():
            parts = [file.whole(columns) for file in self._current()]
        nothing = {path.rpartition(".")[2]: at_path(self.nothing, path) for path in columns}
        return pa.concat_tables(parts) if parts else pa.table(nothing)

    @_retried
    def unnested(self, column: str, fields: Sequence[str], keys: Collection[str] | None = None) -> list[pa.Table]:
        """These fields of all the items in a column of lists, each with its row's key."""
        with self._errors():
            found = self._holding(keys)
            return [part for file, is_wanted in found for part in file.unnested(self.key, column, fields, is_wanted)]

    def batches(self, columns: list[str], keys: Collection[str] | None = None) -> Iterator[pa.Table]:
        """For columns too large to hold whole."""
        return self._rows(self.nothing.select(columns).schema, keys)

    def _rows(self, schema: pa.Schema, keys: Collection[str] | None) -> Iterator[pa.Table]:
        with self._errors():
            for file, is_wanted in self._holding(keys):
                yield from file.rows(schema, is_wanted)

    def _holding(self, keys: Collection[str] | None) -> Iterator[tuple[DataFile, Mask]]:
        wanted = None if keys is None else listed(keys)[0]
        for file in self._current() if keys is None or keys else ():
            stored = file.whole([self.key])[0]
            if (is_wanted := np.asarray(pc.is_valid(stored) if wanted is None else pc.is_in(stored, wanted))).any():
                yield file, is_wanted

    def _current(self) -> list[DataFile]:
        with self._opened() as table:
            return self._files_of(table)

    def _files_of(self, table: DeltaTable | None) -> list[DataFile]:
        if table and table.version() != self._version:
            added = sorted(tuples(pa.table(table.get_add_actions()).select(["path", "size_bytes"])))
            self._files = {
                path: self._files.get(path) or DataFile(self.objects, f"{self._folder}/{path}", size, self.nothing)
                for path, size in added
            }
            self._version = table.version()
        return list(self._files.values())

    def _among(self, keys: Collection[str]) -> str:
        quoted = ", ".join("'" + key.replace("'", "''") + "'" for key in keys)
        return f"{self.key} IN ({quoted})"

    @property
    def _uri(self) -> str:
        return f"{self.objects.url}/{self._folder}"

    @contextmanager
    def _opened(self) -> Iterator[DeltaTable | None]:
        with self._in_use, self._errors():
            # A handle would not notice that its table has been lost, or put back from a copy.
            if self._delta and self.objects.exists(f"{self._folder}/_delta_log/{self._delta.version():020}.json"):
                self._delta.update_incremental()
            else:
                self._close()
                with suppress(TableNotFoundError):
                    self._delta = DeltaTable(self._uri, storage_options=self.objects.delta_options())
            yield self._delta

    def _close(self) -> None:
        with self._in_use:
            self._delta, self._version, self._files = None, None, {}

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (DeltaError, pa.ArrowException, OSError, Missing) as error:
            self._close()  # its keys may have expired, too
            raise Transient(f"{self._uri}: {one_line(error)}") from error
