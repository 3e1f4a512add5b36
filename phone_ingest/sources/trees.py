"""The files of a folder, a zip or a tar, as one kind of list. Nothing is unpacked until it is asked for."""

import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from phone_ingest.errors import PhoneError, Unusable, one_line
from phone_ingest.records import Reason
from phone_ingest.sources.folder import find_files, is_system_name, open_file, origin_of, size_of, stamp_of
from phone_ingest.sources.limits import read_document, save_audio

_BROKEN_ARCHIVE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, EOFError, RuntimeError)


@dataclass(frozen=True)
class Entry:
    name: PurePosixPath
    origin: str
    size: int
    stamp: str
    _open: Callable[[], IO[bytes]]
    path: Path | None = None

    def read(self) -> bytes:
        with _as_damage():
            return read_document(self._open())

    def head(self, size: int) -> bytes:
        with _as_damage(), self._open() as stream:
            return stream.read(size)

    def fetch(self, folder: Path) -> Path:
        if self.path:
            return self.path
        with _as_damage(), self._open() as stream:
            return save_audio(stream, folder)


@contextmanager
def open_tree(path: Path) -> Iterator[list[Entry]]:
    if path.is_dir():
        yield [_on_disk(file, path) for file in find_files(path, with_transcripts=True)]
        return
    if not path.exists():
        raise PhoneError(f"there is no folder or archive {path}")
    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                files = (file for file in archive.infolist() if not file.is_dir())
                yield _packed(path, [(f.filename, f.file_size, f.CRC, partial(archive.open, f)) for f in files])
        else:
            with tarfile.open(path) as tar:
                members = (member for member in tar if member.isfile())
                yield _packed(
                    path, [(m.name, m.size, m.chksum, partial(tarfile.ExFileObject, tar, m)) for m in members]
                )
    except _BROKEN_ARCHIVE as error:
        raise PhoneError(f"{path} is not a whole zip or tar: {one_line(error)[:100]}") from error


def _on_disk(file: Path, root: Path) -> Entry:
    name = PurePosixPath(origin_of(file.relative_to(root.parent)))
    return Entry(name, origin_of(file), size_of(file), stamp_of(file), partial(open_file, file), file)


def _packed(archive: Path, members: list[tuple[str, int, int, Callable[[], IO[bytes]]]]) -> list[Entry]:
    entries = (
        Entry(
            PurePosixPath(name.replace("\\", "/")),
            origin_of(Path(f"{archive}#{name}")),
            size,
            f"{size}:{check}",
            opener,
        )
        for name, size, check, opener in members
    )
    return [entry for entry in entries if not any(map(is_system_name, entry.name.parts))]


@contextmanager
def _as_damage() -> Iterator[None]:
    try:
        yield
    except _BROKEN_ARCHIVE as error:
        raise Unusable(Reason.UNREADABLE, f"it cannot be unpacked: {one_line(error)}") from error
