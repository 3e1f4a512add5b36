"""A lock made of conditional writes. Its holder keeps renewing it, so a dead one loses it in time."""

import logging
import threading
import time
import uuid
from contextlib import suppress
from typing import NamedTuple, Protocol, Self

from phone_ingest.errors import PhoneError, Transient

LEASE_S = 30.0
FREE = b""

log = logging.getLogger(__name__)


class Seen(NamedTuple):
    data: bytes
    etag: str
    age_s: float
    """By the server's own clock."""


class ConditionalObjects(Protocol):
    url: str

    def swap(self, key: str, data: bytes, etag: str | None) -> str | None: ...
    def look(self, key: str) -> Seen | None: ...


class Lease:
    def __init__(self, objects: ConditionalObjects, key: str) -> None:
        self._objects, self._key, self._name = objects, key, uuid.uuid4().bytes
        self._etag: str | None = None
        self._renewing, self._released = threading.Lock(), threading.Event()
        self._heartbeat = threading.Thread(target=self._beat, daemon=True)

    def __enter__(self) -> Self:
        if not self._take():
            log.info("Waiting for another run to finish with the store")
            while not self._take():
                time.sleep(LEASE_S / 30)
        if any(self._objects.swap(self._key, FREE, wrong) for wrong in (None, f'"{self._name.hex()}"')):
            raise PhoneError(f"{self._objects.url}: the server ignores conditional writes, so runs could corrupt it")
        self._heartbeat.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._released.set()
        self._heartbeat.join()
        with suppress(PhoneError):  # then it will expire
            if self._etag:
                # Not a delete, whose retry could remove the next holder's.
                self._write(self._etag, is_held=False)

    def renew(self) -> None:
        with self._renewing:
            self._etag = self._etag and self._write(self._etag)
            if not self._etag:
                raise Transient(f"{self._objects.url}: another run took the store while this one stalled; run again")

    def _take(self) -> bool:
        seen = self._objects.look(self._key)
        if not seen or seen.data == FREE or seen.age_s >= LEASE_S:
            self._etag = self._write(seen.etag if seen else None)
        return self._etag is not None

    def _write(self, etag: str | None, is_held: bool = True) -> str | None:
        """Returns the new tag, or None if the lock is another's."""
        data = self._name + uuid.uuid4().bytes if is_held else FREE  # new bytes give a new tag
        if written := self._objects.swap(self._key, data, etag):
            return written
        # What beat this write may be itself or an earlier one of ours, whose answer was lost.
        seen = self._objects.look(self._key)
        if not seen or not seen.data.startswith(self._name) or seen.etag == etag:
            return None
        return seen.etag if seen.data == data else self._write(seen.etag, is_held)

    def _beat(self) -> None:
        while not self._released.wait(LEASE_S / 6):
            with suppress(PhoneError):  # the holder learns of it when it next confirms
                self.renew()
