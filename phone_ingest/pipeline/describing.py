"""Works out a retained release's credits and documents again, and writes nothing."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

from phone_ingest.errors import PhoneError
from phone_ingest.pipeline.standing import Standing
from phone_ingest.release.balance import UNKNOWN
from phone_ingest.release.documents import documented
from phone_ingest.release.schema import Manifest
from phone_ingest.release.shelf import Shelf, content_path
from phone_ingest.rights.credits import credits_text
from phone_ingest.store.store import Store


class Untraced(PhoneError):
    """The catalogue does not know a shard, or a recording in it."""


@dataclass(frozen=True)
class _Unwritten(Shelf):
    files: dict[str, bytes] = field(default_factory=dict)

    def add(self, folder: str, data: bytes, suffix: str) -> str:
        self.files[path := content_path(folder, data, suffix)] = data
        return path


def described(
    store: Store, shelf: Shelf, manifest: Manifest, by_id: Mapping[str, Standing]
) -> tuple[Manifest, dict[str, bytes]]:
    """The manifest that its shards call for, and the files that it names besides them."""
    composition = {heading: Counter[str]() for heading in ("Source", "Style", "Licence", "Protection")}
    credits = set()
    for shard in manifest.shards:
        members = [member for lineage in store.catalogue.shards.read([shard.url]) for member in lineage.members]
        if not members or not all(member.recording in by_id for member in members):
            raise Untraced(f"the catalogue does not know what {shelf.key(shard.url)} holds: restore private/catalogue")
        for member in members:
            recording = (standing := by_id[member.recording]).recording
            values = recording.kind, recording.description.style, member.license or "none", member.protection
            for counts, value in zip(composition.values(), values, strict=True):
                counts[value or UNKNOWN] += member.end - member.start
            credits.add(standing.ruling.credit)
    aside = _Unwritten(shelf.objects, shelf.area)
    contents = {
        "metadata": tuple(shard.metadata for shard in manifest.shards),
        "credits": aside.add("credits", credits_text(credits).encode(), ".txt"),
        "documents": None,
    }
    return documented(aside, manifest.model_copy(update=contents), composition), aside.files
