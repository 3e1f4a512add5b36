"""A store: its objects, its catalogue and its secret key."""

import hmac
import json
import secrets
from functools import cached_property

from phone_ingest.errors import PhoneError
from phone_ingest.records import Area
from phone_ingest.store import layout
from phone_ingest.store.catalogue import Catalogue
from phone_ingest.store.objects import Missing, open_objects

FORMAT = 1


class NoStore(PhoneError):
    """Nothing has been built or harvested there yet."""


class Store:
    def __init__(self, url: str, *, create: bool = False) -> None:
        self.objects = open_objects(url)
        self.catalogue = Catalogue(self.objects)
        if not self.objects.exists(layout.MARKER):
            if not create:
                raise NoStore(f"there is no store at {self.objects.url}")
            self._create()
        found = json.loads(self.objects.read(layout.MARKER))["format"]
        if found != FORMAT:
            raise PhoneError(f"{self.objects.url} has format {found} and this release reads {FORMAT}: upgrade it")

    def pseudonym(self, *parts: object) -> str:
        """A public name that is stable within this store, and tells nothing without its key."""
        return hmac.digest(self._secret, "\0".join(map(str, parts)).encode(), "sha256")[:12].hex()

    @cached_property
    def _secret(self) -> bytes:
        try:
            return self.objects.read(layout.SECRET)
        except Missing as error:
            raise PhoneError(f"{error}: restore it from a backup, since a new one would change every key") from error

    def _create(self) -> None:
        # Releasing removes files that no release lists, so it must not adopt somebody's folder.
        for area in Area:
            if next(self.objects.keys(area), None) and not self.objects.exists(layout.MARKER):
                raise PhoneError(f"{self.objects.url} is not a store, and already has files in {area}/")
        self.objects.create(layout.SECRET, secrets.token_hex(32).encode())
        self.objects.create(layout.MARKER, json.dumps({"format": FORMAT}).encode())


def store_if_any(url: str) -> Store | None:
    try:
        return Store(url)
    except NoStore:
        return None
