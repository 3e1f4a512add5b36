"""Looks back from the releases to the catalogue: `verify` and `lineage`."""

from collections.abc import Iterator

import pyarrow as pa

from phone_ingest.pipeline.release import has_lost_its_right
from phone_ingest.pipeline.standing import standings
from phone_ingest.records import Area
from phone_ingest.release import integrity
from phone_ingest.release.lineage import fragments, placements, untraced
from phone_ingest.release.shelf import Shelf
from phone_ingest.store.store import Store


def lineage(store: Store) -> pa.Table:
    """Where each fragment of the latest public and internal releases came from."""
    return fragments(store.catalogue, [manifest for area in Area if (manifest := Shelf(store.objects, area).latest())])


def verify(store: Store, threads: int) -> list[str]:
    """Whatever is wrong with any retained release."""
    # Under the lock, or a release in the making would look like stray files.
    with store.objects.lock():
        return [problem for area in Area for problem in _problems(store, Shelf(store.objects, area), threads)]


def _problems(store: Store, shelf: Shelf, threads: int) -> Iterator[str]:
    manifests = shelf.retained()
    yield from integrity.problems(shelf, manifests, threads)

    placed = placements(store.catalogue, manifests)
    yield from (f"{shelf.key(url)} has no lineage in the catalogue" for url in untraced(manifests, placed))
    by_id = {standing.recording.id: standing for standing in standings(store)}
    for placement in placed:
        standing = by_id.get(placement.recording)
        if has_lost_its_right(placement, standing):
            name = standing.recording.origin if standing else "an unknown recording"
            yield f"{shelf.area}/ holds clips of {name}, which has no right to be there"
