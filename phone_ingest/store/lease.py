"""A lock made of conditional writes. Its holder keeps renewing it, so a dead one loses it in time."""

import logging
import threading
import time
import uuid
from collections.abc import Iterable
from contextlib import suppress
from typing import Protocol, Self

from phone_ingest.errors import PhoneError, Transient

LEASE_S = 30.0

log = logging.getLogger(__name__)


class ConditionalObjects(Protocol):
    url: str

    def swap(self, key: str, data: bytes, etag: str | None) -> str | None: ...
    def stat(self, key: str) -> tuple[str, float] | None: ...
    def delete(self, keys: Iterable[str]) -> None: ...


class Lease:
    def __init__(self, objects: ConditionalObjects, key: str) -> None:
        self._objects, self._key = objects, key
        self._etag: str | None = None
        self._renewing, self._released = threading.Lock(), threading.Event()
        self._heartbeat = threading.Thread(target=self._beat, daemon=True)

    def __enter__(self) -> Self:
        if not self._take():
            log.info("Waiting for another run to finish with the store")
            while not self._take():
                time.sleep(LEASE_S / 30)
        if self._swap(None):
            self._objects.delete([self._key])
            raise PhoneError(f"{self._objects.url}: the server ignores conditional writes, so runs could corrupt it")
        self._heartbeat.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._released.set()
        self._heartbeat.join()
        with suppress(PhoneError):  # then it is another's, or will expire
            self.renew()
            self._objects.delete([self._key])

    def renew(self) -> None:
        with self._renewing:
            self._etag = self._etag and self._swap(self._etag)
            if not self._etag:
                raise Transient(f"{self._objects.url}: another run took the store while this one stalled; run again")

    def _take(self) -> bool:
        etag, age = self._objects.stat(self._key) or (None, LEASE_S)
        self._etag = self._swap(etag) if age >= LEASE_S else None
        return self._etag is not None

    def _swap(self, etag: str | None) -> str | None:
        # New bytes give a new tag.
        return self._objects.swap(self._key, uuid.uuid4().bytes, etag)

    def _beat(self) -> None:
        while not self._released.wait(LEASE_S / 6):
            with suppress(PhoneError):  # the holder learns of it when it next confirms
                self.renew()
