"""One release of one area, as it was when it was opened, and where its samples have gone since."""

import io
import json
import logging
import os
import shutil
import tempfile
import uuid
import weakref
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path, PurePosixPath

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pydantic import ValidationError

from phone_ingest.errors import PhoneError
from phone_ingest.reader.transport import Transport
from phone_ingest.release.schema import LATEST, TAGS, Manifest, Shard, manifest_path
from phone_ingest.release.shelf import check_content
from phone_ingest.store.objects import Missing
from phone_ingest.store.versions import FORMAT

THREADS = 8
RECENT_TABLES = 8

log = logging.getLogger(__name__)


class Edition:
    """Keeps its Parquet files in a temporary folder: they are too many for memory, and a takedown deletes them."""

    def __init__(self, transport: Transport, manifest: Manifest) -> None:
        self.transport, self.manifest = transport, manifest
        self._current = manifest
        self._recent: dict[str, pa.Table] = {}
        self._folder = Path(tempfile.mkdtemp(prefix="phone-metadata-"))
        weakref.finalize(self, _remove, self._folder, os.getpid())

    def metadata_files(self, shards: Iterable[Shard]) -> list[Path]:
        with ThreadPoolExecutor(THREADS) as threads:
            return list(threads.map(self._metadata_file, shards))

    def table(self, shard: Shard, columns: list[str] | None = None) -> pa.Table:
        return pq.ParquetFile(self._metadata_file(shard)).read(columns, use_threads=False)

    def recent_table(self, shard: Shard) -> pa.Table:
        """For a shard that is read a little at a time."""
        if (table := self._recent.get(shard.url)) is None:
            table = self.table(shard)
            self._recent = dict([*self._recent.items(), (shard.url, table)][-RECENT_TABLES:])
        return table

    @property
    def listed(self) -> tuple[Shard, ...]:
        """As far as this process has heard."""
        return self._current.shards

    def refresh(self) -> None:
        """One that has aged out is followed into the latest: keys do not change."""
        try:
            current = _manifest(self.transport, manifest_path(self.manifest.version))
        except Missing:
            current = _manifest(self.transport, LATEST)
        if current.shards != self.listed:
            aged_out = current.version != self.manifest.version
            change = f"is no longer kept, and is read from release {current.version}" if aged_out else "was revised"
            log.warning(
                "Release %d of %s %s. Withdrawn samples are left out from now on; %s lists them.",
                *(self.manifest.version, self.transport.url, change, current.removed),
            )
        self._current = current

    def successors(self, shard: Shard, keys: pa.Array) -> list[tuple[Shard, list[int]]]:
        """The shards and rows that now hold these samples. One that has changed pool or split is not followed."""
        known, kind = {old.url for old in self.manifest.shards}, (shard.pool, shard.subset, shard.split)
        new = [s for s in self._current.shards if s.url not in known and (s.pool, s.subset, s.split) == kind]
        self.metadata_files(new)
        held = [pc.indices_nonzero(pc.is_in(self.table(s, ["key"])["key"], keys)).to_pylist() for s in new]
        return [(successor, rows) for successor, rows in zip(new, held, strict=True) if rows]

    def _metadata_file(self, shard: Shard) -> Path:
        file = self._folder / f"{PurePosixPath(shard.metadata).stem}.parquet"
        if not file.exists():
            check_content(shard.metadata, io.BytesIO(data := self.transport.read(shard.metadata)))
            self._folder.mkdir(0o700, exist_ok=True)  # a pickled reader may have outlived the first
            partial = self._folder / uuid.uuid4().hex
            partial.write_bytes(data)
            partial.replace(file)
        return file


def find_manifest(transport: Transport, version: int | str | None) -> Manifest:
    if isinstance(version, str):
        version = int(version) if version.isdecimal() else _tagged(transport, version)
    try:
        return _manifest(transport, LATEST if version is None else manifest_path(version))
    except Missing as error:
        if version is None:
            raise PhoneError(f"{error}: name an area, such as STORE/public") from error
        latest = find_manifest(transport, None).version
        raise PhoneError(f"{transport.url} does not keep release {version}; its latest is {latest}") from error


def _tagged(transport: Transport, tag: str) -> int:
    try:
        tags: dict[str, int] = json.loads(transport.read(TAGS))
    except Missing:
        tags = {}
    if tag not in tags:
        raise PhoneError(f"{transport.url} has no release tagged {tag!r}; its tags are: {', '.join(tags) or 'none'}")
    return tags[tag]


def _manifest(transport: Transport, path: str) -> Manifest:
    data = transport.read(path)
    try:
        return Manifest.model_validate_json(data, extra="ignore")
    except ValidationError as error:
        for problem in error.errors():
            if problem["loc"] == ("format",):
                raise PhoneError(
                    f"{transport.url} has format {problem['input']}, not {FORMAT}: upgrade phone-ingest"
                ) from error
        raise PhoneError(f"{transport.url}/{path} is not a manifest: {error.errors()[0]['msg']}") from error


def _remove(folder: Path, owner: int) -> None:
    if os.getpid() == owner:  # not a forked worker
        shutil.rmtree(folder, ignore_errors=True)
