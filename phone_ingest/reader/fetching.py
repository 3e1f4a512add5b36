"""Fetches samples from a shard by byte range, and checks each against its row before anyone sees it."""

import json
import tarfile
import zlib
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from phone_ingest.reader.edition import Edition
from phone_ingest.release.schema import Shard
from phone_ingest.release.shelf import Damaged
from phone_ingest.store.objects import Missing

Item = dict[str, Any]
"""A sample: `__key__`, `flac`, the fields of its row and, once decoded, `audio`."""

BLOCK = tarfile.BLOCKSIZE
WORTH_SKIPPING = 2**20  # a smaller gap is quicker to read than to make another request for


class Placed(NamedTuple):
    """A row, and the bytes of the shard that hold its tar members."""

    row: Item
    start: int
    stop: int


def fetch(edition: Edition, shard: Shard, rows: Sequence[int]) -> Sequence[Item | None]:
    """These rows of the shard, which must be in rising order. None stands for one that has been withdrawn."""
    while True:
        listed = edition.listed
        try:
            if any(other.url == shard.url for other in listed):
                return _read(edition, shard, rows)
            keys = edition.recent_table(shard)["key"].take(rows).combine_chunks()
            left = {item["key"]: item for moved in edition.successors(shard, keys) for item in _read(edition, *moved)}
            return [left.get(key) for key in keys.to_pylist()]
        except Missing:
            edition.refresh()
            if edition.listed == listed:  # another thread may have heard of a takedown first
                raise


def _read(edition: Edition, shard: Shard, rows: Sequence[int]) -> list[Item]:
    table = edition.recent_table(shard)
    bounds = [*(table["offset"].to_numpy() - BLOCK).tolist(), shard.size]
    placed = [
        Placed(row, bounds[at], bounds[at + 1]) for at, row in zip(rows, table.take(rows).to_pylist(), strict=True)
    ]
    items, name = [], f"{edition.transport.url}/{shard.url}"
    for run in _neighbours(placed):
        first, last = run[0].start, run[-1].stop
        data = memoryview(edition.transport.read(shard.url, first, last))
        if len(data) < last - first:
            raise Damaged(f"{name} is damaged: it is shorter than its {shard.size:,} bytes")
        for row, start, stop in run:
            if (flac := _checked_flac(row, data[start - first : stop - first])) is None:
                raise Damaged(f"{name} is damaged: sample {row['key']} is not what its metadata says")
            items.append({"__key__": row["key"], **row, "flac": flac, "repeat": False})
    return items


def _neighbours(placed: Sequence[Placed]) -> Iterator[list[Placed]]:
    run: list[Placed] = []
    for place in placed:
        if run and place.start - run[-1].stop > WORTH_SKIPPING:
            yield run
            run = []
        run.append(place)
    if run:
        yield run


def _checked_flac(row: Item, data: memoryview) -> bytes | None:
    """The JSON and the text are not used, but a shard in which they differ has been altered."""
    key = row["key"]
    try:
        members = dict(_members(data))
        flac, described = members[f"{key}.flac"], json.loads(members[f"{key}.json"])
        intact = (
            zlib.crc32(flac) == row["crc32"]
            and all(value is None or value == row[name] for name, value in described.items())
            and (row["text"] is None or members[f"{key}.txt"].decode() == row["text"])
        )
    except (tarfile.HeaderError, KeyError, ValueError):
        return None
    return flac if intact else None


def _members(data: memoryview) -> Iterator[tuple[str, bytes]]:
    at = 0
    while at < len(data) and data[at]:  # a tar ends in zeros
        header = tarfile.TarInfo.frombuf(bytes(data[at : at + BLOCK]), "utf-8", "strict")
        yield header.name, bytes(data[at + BLOCK : at + BLOCK + header.size])
        at += BLOCK + header.size + -header.size % BLOCK
