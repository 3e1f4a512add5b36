"""The files of one area, `public/` or `internal/`: its manifests, and what they name."""

import hashlib
import io
import json
import logging
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import ValidationError

from phone_ingest.errors import PhoneError
from phone_ingest.records import Area
from phone_ingest.release.schema import LATEST, REMOVED, TAGS, Manifest, Row, Shard, manifest_path
from phone_ingest.store import layout
from phone_ingest.store.objects import Missing, Objects, sha256_of
from phone_ingest.store.versions import check_format

RETAINED = 8  # the latest release and the seven before it, besides those that are tagged
_OUR_FOLDERS = ("releases/", "shards/", "metadata/", "credits/", "documents/")
_OUR_NAMES = re.compile(r"releases/\d{6,}\.json|(shards/.+|metadata|credits|documents)/[0-9a-f]{64}\.[a-z]+")

log = logging.getLogger(__name__)


class Damaged(PhoneError):
    """A file is not what its name says."""

    may_be_repaired = True


@dataclass(frozen=True)
class Shelf:
    objects: Objects
    area: Area

    def key(self, path: str) -> str:
        return f"{self.area}/{path}"

    def paths(self) -> set[str]:
        return {key.removeprefix(self.key("")) for key in self.objects.keys(self.area)}

    def latest(self) -> Manifest | None:
        return self.manifest(LATEST)

    def manifest(self, path: str) -> Manifest | None:
        if (data := self._read_if_any(path)) is None:
            return None
        try:
            manifest = Manifest.model_validate_json(data)
        except ValidationError as error:
            check_format(self.key(path), data)
            raise Damaged(f"{self.key(path)} is not a manifest: {error.errors()[0]['msg']}") from error
        if path not in (LATEST, manifest_path(manifest.version)):
            raise Damaged(f"{self.key(path)} is damaged: it says that it is release {manifest.version}")
        return manifest

    def retained(self) -> list[Manifest]:
        """Oldest first. A manifest newer than the latest is from a run that died before it published."""
        latest = self.latest()
        if latest is None:
            # Only a first release can have died before it had a latest. To go on would sweep all the others away.
            if later := set(self.manifest_paths()) - {manifest_path(1)}:
                raise Damaged(f"{self.key(LATEST)} is missing: copy {self.key(max(later))} to it")
            return []
        tagged = set(self.tags().values())
        older = [version for version in range(1, latest.version) if version not in tagged][1 - RETAINED :]
        paths = map(manifest_path, sorted({*older, *tagged} - {latest.version}))
        return [*filter(None, map(self.manifest, paths)), latest]

    def manifest_paths(self) -> list[str]:
        """All that there are, oldest first."""
        paths = (key.removeprefix(self.key("")) for key in self.objects.keys(self.key("releases")))
        return sorted(filter(_OUR_NAMES.fullmatch, paths))

    def tags(self) -> dict[str, int]:
        """The area has only a copy, whose loss must not let a tagged release go."""
        try:
            return dict(json.loads(self.objects.read_if_any(key := layout.tags(self.area)) or "{}"))
        except ValueError as error:
            raise PhoneError(f"{key} is damaged: copy {self.key(TAGS)} to it") from error

    def tag(self, name: str, is_wanted: bool) -> int | None:
        """Returns the version that it names, or named."""
        if not re.fullmatch(r"(?!\d+$|latest$)\w[\w.-]{0,63}", name, re.ASCII):
            raise PhoneError(f"{name!r} cannot be a tag: use letters, digits, dots and hyphens, as in v1.0")
        tags, latest = self.tags(), self.latest()
        if not latest:
            return None
        version = tags.setdefault(name, latest.version) if is_wanted else tags.pop(name, None)
        if is_wanted and version != latest.version:
            raise PhoneError(f"{name} already names {self.area} release {version}, and readers may rely on it")
        self.objects.write(layout.tags(self.area), json.dumps(tags).encode())
        self.copy_documents(latest)
        return version

    def rows(self, shard: Shard) -> list[Row]:
        return [Row.model_validate(row) for row in self.table(shard).to_pylist()]

    def table(self, shard: Shard, columns: list[str] | None = None) -> pa.Table:
        check_content(shard.metadata, io.BytesIO(data := self.objects.read(self.key(shard.metadata))))
        return pq.ParquetFile(pa.BufferReader(data)).read(columns)

    def is_whole(self, path: str) -> bool:
        return is_whole(self.objects, self.key(path))

    def add(self, folder: str, data: bytes, suffix: str) -> str:
        """Write a file named by its content, and return its path."""
        path = content_path(folder, data, suffix)
        self.objects.write(self.key(path), data)
        return path

    def save(self, manifest: Manifest, *, as_latest: bool) -> None:
        self.objects.create(self.key(REMOVED), b"")
        for path in (manifest_path(manifest.version), *([LATEST] if as_latest else [])):
            self.objects.write(self.key(path), manifest.model_dump_json(indent=1).encode())

    def removed(self) -> bytes | None:
        return self._read_if_any(REMOVED)

    def stale_copies(self, latest: Manifest) -> dict[str, bytes]:
        """What the tags and the documents under their usual names should hold, where they do not."""
        names = latest.documents.by_usual_name if latest.documents else {}
        found = ((name, path, self._read_if_any(path)) for name, path in names.items())
        # A damaged document must not replace its whole copy.
        documents = {name: data for name, path, data in found if data and is_named_for(path, data)}
        if (tags := self.tags()) or self.objects.exists(self.key(TAGS)):
            documents[TAGS] = json.dumps(tags, indent=1).encode()
        return {name: data for name, data in documents.items() if data != self._read_if_any(name)}

    def copy_documents(self, latest: Manifest) -> None:
        for name, data in self.stale_copies(latest).items():
            self.objects.write(self.key(name), data)

    def list_removed(self, keys: bytes) -> None:
        """After a sweep. The list is written last, so that a run that dies here leaves all of this to do again."""
        if keys != self.removed():
            if keys:
                self.objects.forget_versions(self.key(""))
            self.objects.write(self.key(REMOVED), keys)

    def sweep(self, retained: Sequence[Manifest]) -> None:
        """Remove our files that these releases do not list. Manifests go first, so none names a lost file."""
        unlisted = {path for path in self.paths() - listed_paths(retained) if path.startswith(_OUR_FOLDERS)}
        ours = set(filter(_OUR_NAMES.fullmatch, unlisted))
        manifests = {path for path in ours if path.startswith("releases/")}
        for paths in (manifests, ours - manifests):
            self.objects.delete(map(self.key, sorted(paths)))
        for path in sorted(unlisted - ours):  # perhaps a copy of a shard, which must not stay out
            log.warning("%s", self.set_aside(path))

    def strays(self, retained: Sequence[Manifest]) -> list[str]:
        """Files that we did not write."""
        unlisted = self.paths() - listed_paths(retained) - {TAGS}
        return sorted(path for path in unlisted if not _OUR_NAMES.fullmatch(path))

    def set_aside(self, path: str) -> str:
        """Move it into `private/`, where it replaces nothing. Returns a line that says so."""
        with self.objects.open(self.key(path)) as file:
            self.objects.write(kept := f"{layout.STRAYS}/{sha256_of(file)[:16]}/{self.key(path)}", file)
        self.objects.delete([self.key(path)])
        return f"{self.key(path)} belongs to no release, and was moved to {kept}"

    def _read_if_any(self, path: str) -> bytes | None:
        return self.objects.read_if_any(self.key(path))


def content_path(folder: str, data: bytes, suffix: str) -> str:
    return f"{folder}/{hashlib.sha256(data).hexdigest()}{suffix}"


def is_named_for(path: str, data: bytes) -> bool:
    return hashlib.sha256(data).hexdigest() == PurePosixPath(path).stem


def listed_paths(manifests: Sequence[Manifest]) -> set[str]:
    copies = (name for manifest in manifests if manifest.documents for name in manifest.documents.by_usual_name)
    return {*copies, *(path for m in manifests for path in (LATEST, manifest_path(m.version), *m.files))}


def is_whole(objects: Objects, key: str) -> bool:
    with suppress(Missing, Damaged), objects.open(key) as file:
        check_content(key, file)
        return True
    return False


def check_content(name: str, file: BinaryIO) -> None:
    """Shards, metadata, documents and bundles are all named by their SHA-256."""
    if sha256_of(file) != PurePosixPath(name).stem:
        raise Damaged(f"{name} is damaged: its checksum is wrong")
