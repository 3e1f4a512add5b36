"""The catalogue: Delta Lake tables of typed records. Anyone reads; only the holder of the lock writes."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import pyarrow as pa
from deltalake import DeltaTable, write_deltalake
from deltalake.exceptions import DeltaError, TableNotFoundError
from tenacity import retry, retry_if_exception_type, stop_after_attempt

from phone_ingest.errors import Transient, one_line
from phone_ingest.records import (
    Allotment,
    Analysis,
    Decision,
    Draw,
    Echo,
    Export,
    IndexEntry,
    Note,
    Record,
    Recording,
    Screening,
    ShardLineage,
    Takedown,
    Work,
)
from phone_ingest.store.arrow import schema_of, to_table
from phone_ingest.store.layout import CATALOGUE
from phone_ingest.store.objects import Objects

R = TypeVar("R", bound=Record)
View = TypeVar("View", bound=Record)

AT_ONCE = 500
# The log outlives the rows, and its column statistics would quote their names and paths.
_CONFIGURATION = {"delta.dataSkippingNumIndexedCols": "0", "delta.logRetentionDuration": "interval 2 days"}


@dataclass(frozen=True)
class Table(Generic[R]):
    objects: Objects
    name: str
    kind: type[R]
    key: str

    def put(self, records: Sequence[R], *, are_new: bool = False) -> None:
        """Add the records in one commit, each replacing the one with its key. New ones cost no pass over the rest."""
        if not records:
            return
        rows = to_table(self.kind, {getattr(record, self.key): record for record in records}.values())
        with self._opened() as table:
            if table is None:
                write_deltalake(self._uri, rows, storage_options=self._options, configuration=_CONFIGURATION)
            elif are_new:
                write_deltalake(table, rows, mode="append")
            else:
                merge = table.merge(rows, f"old.{self.key} = new.{self.key}", "new", "old")
                merge.when_matched_update_all().when_not_matched_insert_all().execute()

    def delete(self, keys: Collection[str]) -> None:
        with self._opened() as table:
            if table is not None and keys:
                table.delete(self._among(keys))

    def forget_history(self) -> None:
        """Remove the files that hold deleted and replaced rows."""
        with self._opened() as table:
            if table is not None:
                table.vacuum(0, dry_run=False, enforce_retention_duration=False, full=True)

    def compact(self) -> None:
        """Merge small files, and drop those that no reader of the last day can need."""
        with self._opened() as table:
            if table is not None:
                table.optimize.compact()
                table.create_checkpoint()
                table.cleanup_metadata()
                table.vacuum(24, dry_run=False, enforce_retention_duration=False, full=True)

    def version(self) -> int | None:
        with self._opened() as table:
            return None if table is None else table.version()

    def read(self, keys: Collection[str] | None = None) -> list[R]:
        return self.read_as(self.kind, keys)

    def read_as(self, view: type[View], keys: Collection[str] | None = None) -> list[View]:
        """Only the columns that `view` has."""
        rows = self.arrow(list(view.model_fields), keys)
        return [view.model_validate(row) for batch in rows.to_batches(1_000) for row in batch.to_pylist()]

    def stream_as(self, view: type[View], keys: Sequence[str]) -> Iterator[View]:
        """For more large records than should be held at once."""
        for start in range(0, len(keys), AT_ONCE):
            yield from self.read_as(view, keys[start : start + AT_ONCE])

    def batches(self, columns: list[str]) -> Iterator[pa.RecordBatch]:
        """For columns too large to hold whole."""
        with self._opened() as table:
            if table is not None:
                yield from pa.RecordBatchReader.from_stream(table.scan(columns))

    # A reader holds no lock, so a takedown may remove the files of the version that it opened.
    @retry(retry=retry_if_exception_type(Transient), stop=stop_after_attempt(4), reraise=True)
    def arrow(self, columns: list[str], keys: Collection[str] | None = None) -> pa.Table:
        with self._opened() as table:
            if table is None or (keys is not None and not keys):
                return schema_of(self.kind).empty_table().select(columns)
            return pa.table(table.scan(columns, self._among(keys) if keys else None))

    def _among(self, keys: Collection[str]) -> str:
        quoted = ", ".join("'" + key.replace("'", "''") + "'" for key in keys)
        return f"{self.key} IN ({quoted})"

    @property
    def _uri(self) -> str:
        return f"{self.objects.url}/{CATALOGUE}/{self.name}"

    @property
    def _options(self) -> dict[str, str]:
        return self.objects.delta_options()

    @contextmanager
    def _opened(self) -> Iterator[DeltaTable | None]:
        try:
            try:
                table = DeltaTable(self._uri, storage_options=self._options)
            except TableNotFoundError:
                table = None
            yield table
        except (DeltaError, pa.ArrowException, OSError) as error:
            raise Transient(f"{self._uri}: {one_line(error)}") from error


class Catalogue:
    def __init__(self, objects: Objects) -> None:
        self.recordings = Table(objects, "recordings", Recording, "id")
        self.analyses = Table(objects, "analyses", Analysis, "content")
        self.shards = Table(objects, "shards", ShardLineage, "url")
        self.echoes = Table(objects, "echoes", Echo, "id")
        self.works = Table(objects, "works", Work, "id")
        self.decisions = Table(objects, "decisions", Decision, "id")
        self.notes = Table(objects, "notes", Note, "name")
        self.screenings = Table(objects, "screenings", Screening, "content")
        self.allotments = Table(objects, "allotments", Allotment, "content")
        self.takedowns = Table(objects, "takedowns", Takedown, "id")
        self.exports = Table(objects, "exports", Export, "id")
        self.index = Table(objects, "index", IndexEntry, "content")
        self._objects = objects

    @property
    def tables(self) -> list[Table[Any]]:
        return [table for table in vars(self).values() if isinstance(table, Table)]

    def forget_history(self) -> None:
        for table in self.tables:
            table.forget_history()
        self._objects.forget_versions(f"{CATALOGUE}/")

    def draw(self) -> Draw:
        return Draw.model_validate_json(self.note("splits") or "{}")

    def put_draw(self, draw: Draw) -> None:
        self.put_note("splits", draw.model_dump_json())

    def note(self, name: str) -> str | None:
        return next((note.value for note in self.notes.read([name])), None)

    def put_note(self, name: str, value: str) -> None:
        self.notes.put([Note(name=name, value=value)])
