"""Objects as files in a local folder."""

import fcntl
import logging
import os
import re
import shutil
import stat
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from phone_ingest.errors import PhoneError, Transient, is_disk_full
from phone_ingest.store.objects import ANY, ConfirmLock, Entry, Missing, Objects

ABANDONED_AFTER_S = 3600

log = logging.getLogger(__name__)


class FolderObjects(Objects):
    def __init__(self, folder: str) -> None:
        self._root = Path(folder).resolve()
        self._private = self._root / "private"
        # Not beside their targets, so that a crash leaves nothing half-written in public/.
        self._partial = self._private / "partial"
        self.url = str(self._root)
        if found := re.search(r"[\[\]|^\\]|%[0-9a-fA-F]{2}", self.url):
            raise PhoneError(f"Delta Lake cannot keep a catalogue under {self.url}: choose a path without {found[0]}")

    def read(self, key: str, offset: int = 0, size: int = -1) -> bytes:
        with self.open(key) as file:
            file.seek(offset)
            return file.read(size)

    def open(self, key: str) -> BinaryIO:
        try:
            return (self._root / key).open("rb")
        except FileNotFoundError:
            raise Missing(f"{self.url}/{key}") from None

    def exists(self, key: str) -> bool:
        return (self._root / key).is_file()

    def write(self, key: str, data: bytes | BinaryIO) -> None:
        if not isinstance(data, bytes):
            data.seek(0)  # this flushes, and it is then the scratch disk that may be full
        with self._staged(key, data) as staged:
            staged.replace(self._root / key)

    def create(self, key: str, data: bytes) -> bool:
        with suppress(FileExistsError), self._staged(key, data) as staged:
            (self._root / key).hardlink_to(staged)
            return True
        return False

    def copy(self, key: str, to: str) -> None:
        with self.open(key) as file:
            self.write(to, file)

    def entries(self, folder: str, starting: tuple[str, ...] = ANY) -> Iterator[Entry]:
        chosen = (top for top in (self._root / folder).glob("*") if top.name.startswith(starting))
        for path in (path for top in chosen for path in (top, *top.rglob("*"))):
            with suppress(FileNotFoundError):
                if stat.S_ISREG((found := path.stat()).st_mode):
                    yield Entry(path.relative_to(self._root).as_posix(), found.st_size, found.st_mtime)

    def delete(self, keys: Iterable[str]) -> None:
        for key in keys:
            (self._root / key).unlink(missing_ok=True)

    def forget_versions(self, prefix: str) -> None:
        """A folder keeps none."""

    @contextmanager
    def lock(self) -> Iterator[ConfirmLock]:
        with self._room():
            file = (self._private / "lock").open("w")
        with file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                log.info("Waiting for another run to finish with the store")
                fcntl.flock(file, fcntl.LOCK_EX)
            self._remove_abandoned()
            yield lambda: None  # the kernel's lock cannot be lost

    def delta_options(self) -> dict[str, str]:
        return {}

    @contextmanager
    def _staged(self, key: str, data: bytes | BinaryIO) -> Iterator[Path]:
        staged = self._partial / uuid.uuid4().hex
        with self._room():
            self._private.mkdir(0o700, parents=True, exist_ok=True)
            for folder in (self._partial, (self._root / key).parent):
                folder.mkdir(parents=True, exist_ok=True)
            try:
                with staged.open("wb") as file:
                    fcntl.flock(file, fcntl.LOCK_EX)  # tells it from one whose writer has died
                    if isinstance(data, bytes):
                        file.write(data)
                    else:
                        shutil.copyfileobj(data, file, 2**20)
                    file.flush()
                    os.fsync(file.fileno())
                    yield staged
            finally:
                staged.unlink(missing_ok=True)

    @contextmanager
    def _room(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if is_disk_full(error):
                raise Transient(f"no space is left for the store at {self.url}: free some") from error
            raise

    def _remove_abandoned(self) -> None:
        """At once, since they may hold audio that is being taken down. An empty one may not be locked yet."""
        for path in self._partial.glob("*"):
            with suppress(FileNotFoundError, BlockingIOError, PermissionError), path.open("rb") as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
                if (found := path.stat()).st_size or found.st_mtime < time.time() - ABANDONED_AFTER_S:
                    path.unlink()
