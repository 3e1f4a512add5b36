"""The one interface to a folder and to S3."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from io import BufferedIOBase
from typing import BinaryIO, NamedTuple, Protocol, cast

from phone_ingest.errors import PhoneError

ANY = ("",)
ConfirmLock = Callable[[], None]
"""Raises unless the lock is still held. Call it before a step that cannot be undone."""


class Missing(PhoneError):
    may_be_repaired = True

    def __init__(self, url: str) -> None:
        super().__init__(url)

    def __str__(self) -> str:
        return f"{self.args[0]} is missing"


class Entry(NamedTuple):
    key: str
    size: int
    modified: float
    """Seconds since 1970."""


class Objects(Protocol):
    """Keys are relative paths. An object appears whole or not at all."""

    url: str

    def read(self, key: str, offset: int = 0, size: int = -1) -> bytes:
        """All of it, or a range. Raises `Missing`, as `open` does."""

    def read_if_any(self, key: str) -> bytes | None:
        try:
            return self.read(key)
        except Missing:
            return None

    def open(self, key: str) -> BinaryIO:
        """A real local file, to be closed by the caller."""

    def exists(self, key: str) -> bool: ...

    def write(self, key: str, data: bytes | BinaryIO) -> None:
        """A file is written from its start."""

    def create(self, key: str, data: bytes) -> bool:
        """Write only if there is no such object. Of several racing callers, one gets True."""

    def copy(self, key: str, to: str) -> None:
        """Where the store is remote, the bytes stay there."""

    def entries(self, folder: str, starting: tuple[str, ...] = ANY) -> Iterator[Entry]:
        """Those whose path within the folder has one of these beginnings, none of which begins another."""

    def keys(self, folder: str) -> Iterator[str]:
        return (entry.key for entry in self.entries(folder))

    def delete(self, keys: Iterable[str]) -> None:
        """In any order."""

    def forget_versions(self, prefix: str) -> None:
        """Where the store keeps what was deleted or replaced under these keys, remove it."""

    def lock(self) -> AbstractContextManager[ConfirmLock]:
        """Wait to be the only committer. A holder that dies does not keep it."""

    def delta_options(self) -> dict[str, str]:
        """What Delta Lake needs to reach the same objects."""


def sha256_of(file: BinaryIO) -> str:
    """Of the whole file, which is left at its start."""
    file.seek(0)
    sha256 = hashlib.file_digest(cast(BufferedIOBase, file), "sha256").hexdigest()
    file.seek(0)
    return sha256


def open_objects(url: str) -> Objects:
    if url.startswith("s3://"):
        from phone_ingest.store.s3 import S3Objects

        return S3Objects(url)
    if "://" in url or url.lower().startswith("s3:") or not url:
        raise PhoneError(f"the store must be a folder or s3://bucket/prefix, not {url!r}")
    from phone_ingest.store.folder import FolderObjects

    return FolderObjects(url)
