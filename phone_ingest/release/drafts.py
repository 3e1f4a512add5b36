"""A release that is packed and not yet published. Its new files wait in `private/`."""

from dataclasses import dataclass
from typing import Self

from pydantic import ValidationError

from phone_ingest.records import Record
from phone_ingest.release.schema import Manifest
from phone_ingest.release.shelf import Shelf, listed_paths
from phone_ingest.store import layout
from phone_ingest.store.objects import Missing

DRAFT = "draft.json"


class Draft(Record):
    manifest: Manifest
    follows: Manifest | None
    """The latest release when it was packed. It can follow no other."""


@dataclass(frozen=True)
class DraftShelf(Shelf):
    """Reads an area's published files where they are, and keeps all others out of it."""

    published: frozenset[str]

    @classmethod
    def over(cls, shelf: Shelf) -> Self:
        latest = shelf.latest()
        return cls(shelf.objects, shelf.area, frozenset(latest.files if latest else ()))

    def key(self, path: str) -> str:
        return super().key(path) if path in self.published else f"{self._folder}/{path}"

    def draft(self) -> Draft | None:
        try:
            return Draft.model_validate_json(self.objects.read(self.key(DRAFT)))
        except (Missing, ValidationError):  # a damaged one is packed again
            return None

    def keep(self, draft: Draft) -> None:
        """Of the files that were written, only those that it lists."""
        self.objects.delete(set(self.objects.keys(self._folder)) - set(map(self.key, listed_paths([draft.manifest]))))
        self.objects.write(self.key(DRAFT), draft.model_dump_json().encode())

    def copy_to(self, shelf: Shelf, draft: Draft) -> None:
        for path in sorted(draft.manifest.files - self.published - {draft.manifest.removed}):
            self.objects.copy(self.key(path), shelf.key(path))

    def discard(self) -> None:
        keys, draft = set(self.objects.keys(self._folder)), {self.key(DRAFT)}
        self.objects.delete(keys & draft)  # first, so that it never names a lost file
        self.objects.delete(keys - draft)

    @property
    def _folder(self) -> str:
        return f"{layout.DRAFTS}/{self.area}"
