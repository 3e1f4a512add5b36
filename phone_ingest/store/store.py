"""A store: its objects, its catalogue and its secret key."""

import hmac
import json
import secrets

from phone_ingest.errors import PhoneError
from phone_ingest.records import Area, digest
from phone_ingest.store import layout
from phone_ingest.store.catalogue import Catalogue
from phone_ingest.store.objects import Missing, open_objects
from phone_ingest.store.versions import FORMAT, check_format, field_of


class NoStore(PhoneError):
    """Nothing has been built or harvested there yet."""


class Store:
    def __init__(self, url: str, *, create: bool = False, marker: str = layout.MARKER) -> None:
        self.objects, self.marker = open_objects(url), marker
        self.catalogue = Catalogue(self.objects)
        if (stated := self.objects.read_if_any(marker)) is None:
            self._check_is_unused()
            if not create:
                raise NoStore(f"there is no store at {self.objects.url}")
            self.objects.create(layout.SECRET, secrets.token_hex(32).encode())
            self.objects.create(marker, json.dumps({"format": FORMAT, "key": _hash(self._read_secret())}).encode())
            stated = self.objects.read(marker)
        check_format(self.objects.url, stated)
        for key in (f"{area}/{layout.LATEST}" for area in Area):
            check_format(f"{self.objects.url}/{key}", self.objects.read_if_any(key))
        self._secret = self._read_secret()
        if not (known := field_of(stated, "key")):
            raise PhoneError(f"{self.objects.url}/{marker} is damaged: restore it from a backup")
        if known != _hash(self._secret):
            raise PhoneError(f"{self.objects.url}/{layout.SECRET} is not this store's key: restore it from a backup")

    def pseudonym(self, *parts: object) -> str:
        """A public name that is stable within this store, and tells nothing without its key."""
        return hmac.digest(self._secret, "\0".join(map(str, parts)).encode(), "sha256")[:12].hex()

    def _read_secret(self) -> bytes:
        try:
            return self.objects.read(layout.SECRET).strip()
        except Missing as error:
            raise PhoneError(f"{error}: restore it from a backup, since a new one would change every key") from error

    def _check_is_unused(self) -> None:
        """A new store would give a damaged one a new key, and remove somebody's files from public/."""
        if self.objects.exists(layout.RESTORING):
            raise PhoneError(f"{self.objects.url} is being restored; if that was stopped, run `restore` again")
        if self.objects.exists(layout.BACKUP):
            raise PhoneError(f"{self.objects.url} is a backup: `phone-ingest restore` makes a store from it")
        for folder in (layout.CATALOGUE, *Area):
            if next(self.objects.keys(folder), None) and not self.objects.exists(layout.MARKER):
                raise PhoneError(f"{self.objects.url} has files in {folder}/ and no {layout.MARKER}, so is not a store")


def _hash(secret: bytes) -> str:
    return digest(secret.hex())


def store_if_any(url: str) -> Store | None:
    try:
        return Store(url)
    except NoStore:
        return None
