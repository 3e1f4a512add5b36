"""Writes clips into reproducible WebDataset shards, each with its Parquet metadata."""

import io
import math
import os
import tarfile
import tempfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import accumulate, groupby
from threading import Lock
from typing import BinaryIO, NamedTuple, TypeVar

import pyarrow.parquet as pq

from phone_ingest.privacy.mixing import recomposed
from phone_ingest.records import Member, ShardLineage
from phone_ingest.release.schema import Index, Row, Sample, Shard
from phone_ingest.release.shelf import Shelf, check_content, content_path
from phone_ingest.store.arrow import to_table
from phone_ingest.store.objects import sha256_of
from phone_ingest.store.table import Table
from phone_ingest.timeline import RATE

TAR_OVERHEAD = 4 * tarfile.BLOCKSIZE  # two headers, the JSON and padding
THREADS = 4  # they hash, copy and wait for the store; each holds a shard on the scratch disk
Given = TypeVar("Given")
Made = TypeVar("Made")


class Flac(NamedTuple):
    """Where one lies now: in a bundle or in an older shard."""

    holder: str
    offset: int
    size: int


@dataclass(frozen=True)
class Piece:
    """A sample, its lineage, and its audio, which may still be in fragments."""

    sample: Sample
    members: tuple[Member, ...]
    flacs: tuple[Flac, ...]

    @property
    def size(self) -> int:
        return sum(flac.size for flac in self.flacs)


def kind_of(item: Sample | Shard | Index) -> str:
    """What all the samples of a shard have in common."""
    return f"{item.pool}/{item.subset}/{item.split}"


@dataclass(frozen=True)
class Packer:
    shelf: Shelf
    lineage: Table[ShardLineage]
    shard_bytes: int

    def pack(self, pieces: Iterable[Piece]) -> list[Shard]:
        """Shuffle the pieces together into shards of equal size."""
        # Keys are keyed hashes, so their order is random, secret and the same at every retry.
        shuffled = sorted(pieces, key=lambda piece: (kind_of(piece.sample), piece.sample.key))
        alike = (list(some) for _, some in groupby(shuffled, lambda piece: kind_of(piece.sample)))
        shares = [share for some in alike for share in self._divide(some)]
        with tempfile.TemporaryFile() as spool:
            offsets = self._gather(shuffled, spool)
            shards = _in_threads(lambda share: self._write(spread(share), spool, offsets), shares)
        members = (tuple(member for piece in share for member in piece.members) for share in shares)
        self.lineage.put([ShardLineage(url=s.url, members=m) for s, m in zip(shards, members, strict=True)])
        return shards

    def unpack(self, shard: Shard) -> list[Piece]:
        members = defaultdict(list)
        for member in (member for lineage in self.lineage.read([shard.url]) for member in lineage.members):
            members[member.key].append(member)
        holder = self.shelf.key(shard.url)
        return [
            Piece(sample_of(row), (*members[row.key],), (Flac(holder, row.offset, row.size),))
            for row in self.shelf.rows(shard)
        ]

    def _gather(self, pieces: Sequence[Piece], spool: BinaryIO) -> dict[Flac, int]:
        """Copy the audio to local disk, with one request for each holder and none for each clip."""
        by_holder = defaultdict(list)
        for flac in (flac for piece in pieces for flac in piece.flacs):
            by_holder[flac.holder].append(flac)
        flacs = [flac for held in by_holder.values() for flac in held]
        offsets, writing = dict(zip(flacs, accumulate((f.size for f in flacs), initial=0), strict=False)), Lock()

        def copy(holder: str) -> None:
            with self.shelf.objects.open(holder) as file:
                check_content(holder, file)  # or the damage would get a fresh, valid checksum
                for flac in by_holder[holder]:
                    data = os.pread(file.fileno(), flac.size, flac.offset)
                    with writing:
                        spool.seek(offsets[flac])
                        spool.write(data)

        _in_threads(copy, by_holder)
        spool.flush()
        return offsets

    def _divide(self, pieces: Sequence[Piece]) -> Iterator[list[Piece]]:
        total = sum(piece.size + TAR_OVERHEAD for piece in pieces)
        count, filled = math.ceil(total / self.shard_bytes), 0
        shares = defaultdict(list)
        for piece in pieces:
            shares[filled * count // total].append(piece)
            filled += piece.size + TAR_OVERHEAD
        yield from shares.values()

    def _write(self, pieces: Sequence[Piece], spool: BinaryIO, offsets: dict[Flac, int]) -> Shard:
        clips = ((p.sample, whole_of([os.pread(spool.fileno(), f.size, offsets[f]) for f in p.flacs])) for p in pieces)
        with packed(clips) as (shard, tar, parquet):
            self.shelf.objects.write(self.shelf.key(shard.url), tar)
        self.shelf.objects.write(self.shelf.key(shard.metadata), parquet)
        return shard


@contextmanager
def packed(clips: Iterable[tuple[Sample, bytes]]) -> Iterator[tuple[Shard, BinaryIO, bytes]]:
    """A shard of these samples, each with its FLAC: its entry, its tar and its Parquet file."""
    placed = []
    with tempfile.TemporaryFile() as file:
        with tarfile.open(fileobj=file, mode="w", format=tarfile.USTAR_FORMAT) as tar:
            for sample, flac in clips:
                where = {"offset": file.tell() + tarfile.BLOCKSIZE, "size": len(flac), "crc32": zlib.crc32(flac)}
                placed.append((sample, where))
                _append(tar, f"{sample.key}.flac", flac)
                _append(tar, f"{sample.key}.json", sample.model_dump_json().encode())
                if sample.text is not None:
                    _append(tar, f"{sample.key}.txt", sample.text.encode())
        first, size, sha256 = placed[0][0], file.tell(), sha256_of(file)
        url, parquet = f"shards/{kind_of(first)}/{sha256}.tar", io.BytesIO()
        rows = (Row(**dict(sample) | where, shard=url) for sample, where in placed)
        pq.write_table(to_table(Row, rows), parquet, compression="zstd")
        shard = Shard(
            url=url,
            nsamples=len(placed),
            sha256=sha256,
            pool=first.pool,
            subset=first.subset,
            split=first.split,
            size=size,
            seconds=sum(sample.num_samples for sample, _ in placed) / RATE,
            metadata=content_path("metadata", parquet.getvalue(), ".parquet"),
        )
        yield shard, file, parquet.getvalue()


def whole_of(flacs: Sequence[bytes]) -> bytes:
    return recomposed(flacs) if len(flacs) > 1 else flacs[0]


def sample_of(row: Row) -> Sample:
    return Sample(**row.model_dump(include=set(Sample.model_fields)))


def spread(shuffled: Sequence[Piece]) -> list[Piece]:
    """So that no two neighbours are of one recording, unless it has more than half of them."""

    def differ(one: Piece, other: Piece) -> bool:
        return one.sample.recording_id is None or one.sample.recording_id != other.sample.recording_id

    placed, waiting = list[Piece](), list[Piece]()  # those that wait are all of the last one's recording
    for piece in shuffled:
        if placed and not differ(piece, placed[-1]):
            waiting.append(piece)
        else:
            placed += [piece, waiting.pop()] if waiting else [piece]
    spaced = list[Piece]()
    for piece in placed:
        if waiting and all(differ(waiting[-1], neighbour) for neighbour in (piece, *spaced[-1:])):
            spaced.append(waiting.pop())
        spaced.append(piece)
    return spaced + waiting


def _in_threads(work: Callable[[Given], Made], items: Iterable[Given]) -> list[Made]:
    with ThreadPoolExecutor(THREADS) as threads:
        return list(threads.map(work, items))


def _append(tar: tarfile.TarFile, name: str, data: bytes) -> None:
    header = tarfile.TarInfo(name)  # no time and no owner
    header.size = len(data)
    tar.addfile(header, io.BytesIO(data))
