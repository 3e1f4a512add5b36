"""Which released samples may no longer be out, whatever the cause: a lost right, personal data, a takedown."""

from collections.abc import Mapping

from phone_ingest.pipeline.standing import Standing
from phone_ingest.records import Area
from phone_ingest.release.lineage import Lineage, Placement, shards_of
from phone_ingest.release.shelf import Shelf
from phone_ingest.store.store import Store


def has_lost_its_right(placement: Placement, standing: Standing | None) -> bool:
    return (
        standing is None
        or (standing.ruling.pool, standing.ruling.license) != (placement.pool, placement.license)
        or not standing.ruling.is_met_by(placement.protection, placement.disguised)
    )


def revoked(lineage: Lineage, by_id: Mapping[str, Standing], area: Area) -> dict[str, set[str]]:
    """Keys, by shard."""
    placed = [placement for placement in lineage.placements() if placement.pool.area is area]
    editions = {p.edition for p in placed if has_lost_its_right(p, by_id.get(p.recording))}
    barred = {p.recording: by_id[p.recording].barred for p in placed if p.edition not in editions}
    urls = {url for placement in placed for url in placement.urls}
    return {url: keys for url, keys in lineage.holding(editions, barred).items() if url in urls}


def removed_list(store: Store, shelf: Shelf, ever_revoked: Mapping[str, set[str]]) -> bytes:
    """Sorted, so that it does not tell which keys left together. One that came back under other terms is not listed."""
    keys = {key for some in ever_revoked.values() for key in some}
    if keys:
        keys -= {key for key, *_ in Lineage(store.catalogue, shards_of(shelf.retained())).spans("key", keys)}
    return "".join(f"{key}\n" for key in sorted(keys)).encode()
