"""One Parquet file of a table. It never changes, so a column that was read whole is kept."""

import io
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from phone_ingest.store.objects import Objects

Mask = NDArray[np.bool_]
READ_AHEAD = 2**18  # bytes, so that neighbouring columns cost one request


def at_path(table: pa.Table, path: str) -> pa.ChunkedArray:
    name, _, inner = path.partition(".")
    return pc.struct_field(table[name], inner) if inner else table[name]


class DataFile:
    def __init__(self, objects: Objects, key: str, size: int, nothing: pa.Table) -> None:
        """`nothing` is an empty table with the types wanted, which differ from writer to writer."""
        self._objects, self._key, self._size, self._nothing = objects, key, size, nothing
        self._kept: dict[str, pa.ChunkedArray] = {}
        self._items = defaultdict[tuple[str, int], dict[str, pa.Array]](dict)

    def whole(self, paths: list[str]) -> pa.Table:
        if lacking := [path for path in paths if path not in self._kept]:
            read = self._opened().read(lacking, use_threads=False)
            for path in lacking:
                self._kept[path] = at_path(read, path).cast(at_path(self._nothing, path).type)
        return pa.table({path.rpartition(".")[2]: self._kept[path] for path in paths})

    def rows(self, schema: pa.Schema, is_wanted: Mask) -> Iterator[pa.Table]:
        """Only the fields that the schema has are read, however deep they lie."""
        file, leaves = (
            self._opened(),
            [self._leaves[path] for field in schema for path in _paths(field.name, field.type)],
        )
        for group, _, among in self._groups(is_wanted):
            rows = file.read_row_group(group, leaves, use_threads=False).cast(schema)
            yield rows if among.all() else rows.filter(among)

    def unnested(self, key: str, column: str, fields: Sequence[str], is_wanted: Mask) -> Iterator[pa.Table]:
        """Text that repeats is not spelt out, so millions of items take little room."""
        leaves = {field: self._leaves[f"{column}.{field}"] for field in fields}
        file = self._opened(read_dictionary=list(leaves.values()))
        for group, start, among in self._groups(is_wanted):
            kept = self._items[column, group]
            if lacking := [field for field in fields if field not in kept]:
                lists = file.read_row_group(group, [leaves[f] for f in lacking], use_threads=False)[0].combine_chunks()
                keys = self.whole([key])[0].slice(start, len(among)).combine_chunks()
                kept[key] = pa.DictionaryArray.from_arrays(lists.value_parent_indices().cast(pa.int32()), keys)
                kept |= {field: lists.flatten().field(field) for field in lacking}
            items = pa.table({name: kept[name] for name in (key, *fields)})
            yield items if among.all() else items.filter(among[kept[key].indices])

    def _groups(self, is_wanted: Mask) -> Iterator[tuple[int, int, Mask]]:
        """The row groups that hold any, each with its first row."""
        start = 0
        for group in range(self._metadata.num_row_groups):
            if (among := is_wanted[start:][: self._metadata.row_group(group).num_rows]).any():
                yield group, start, among
            start += len(among)

    @cached_property
    def _leaves(self) -> dict[str, str]:
        """Parquet's name for each path."""
        paths = (self._metadata.schema.column(n).path for n in range(self._metadata.num_columns))
        return {re.sub(r"\.list\.\w+", "", path): path for path in paths}

    @cached_property
    def _metadata(self) -> pq.FileMetaData:
        return pq.read_metadata(self._stream())

    def _opened(self, **options: Any) -> pq.ParquetFile:
        return pq.ParquetFile(self._stream(), metadata=self._metadata, pre_buffer=False, **options)

    def _stream(self) -> pa.NativeFile | io.BufferedReader:
        if self._size <= READ_AHEAD:
            return pa.BufferReader(self._bytes)
        return io.BufferedReader(_Ranges(self._objects, self._key, self._size), READ_AHEAD)

    @cached_property
    def _bytes(self) -> bytes:
        return self._objects.read(self._key)


def _paths(path: str, kind: pa.DataType) -> list[str]:
    if pa.types.is_list(kind):
        return _paths(path, kind.value_type)
    return (
        [p for field in kind for p in _paths(f"{path}.{field.name}", field.type)]
        if pa.types.is_struct(kind)
        else [path]
    )


class _Ranges(io.RawIOBase):
    def __init__(self, objects: Objects, key: str, size: int) -> None:
        self._objects, self._key, self._size, self._at = objects, key, size, 0

    def readable(self) -> bool:
        return True

    seekable = readable

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._at = offset + (0, self._at, self._size)[whence]
        return self._at

    def readinto(self, buffer: Any) -> int:
        if (size := min(len(buffer), self._size - self._at)) <= 0:
            return 0
        data = self._objects.read(self._key, self._at, size)
        buffer[: len(data)] = data
        self._at += len(data)
        return len(data)
