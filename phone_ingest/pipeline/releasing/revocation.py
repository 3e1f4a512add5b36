"""Which released samples may no longer be out, whatever the cause: a lost right, personal data, a takedown."""

from collections.abc import Mapping
from typing import NamedTuple

from phone_ingest.pipeline.judging.ledger import Ledger
from phone_ingest.records import Protection
from phone_ingest.release.lineage import Lineage, shards_of
from phone_ingest.release.shelf import Shelf
from phone_ingest.rights.gate import suffices
from phone_ingest.store.database import tuples
from phone_ingest.store.store import Store


class Terms(NamedTuple):
    """That clips were packed under, or that their recording has today. One that is unknown has no pool."""

    pool: str | None
    license: str | None
    protection: str
    disguise: bool

    def meet(self, today: "Terms") -> bool:
        is_same_grant = (self.pool, self.license) == (today.pool, today.license)
        return is_same_grant and suffices(
            Protection(self.protection), self.disguise, Protection(today.protection), today.disguise
        )


def revoked(ledger: Ledger, lineage: Lineage) -> dict[str, set[str]]:
    """Keys, by shard."""
    sql = """
        SELECT struct_pack(p.pool, p.license, p.protection, p.disguised),
            struct_pack(e.pool, e.license, e.protection, e.disguise), list(p.edition)
        FROM placed p LEFT JOIN entries e ON id = recording GROUP BY ALL
    """
    editions = []
    for packed, today, some in tuples(ledger.query(sql, placed=lineage.placements)):
        if not Terms(*packed.values()).meet(Terms(*today.values())):
            editions += some
    barred = ledger.query("SELECT id AS recording, unnest(barred, recursive := true) FROM entries")
    return lineage.holding(editions, barred)


def removed_list(store: Store, shelf: Shelf, ever_revoked: Mapping[str, set[str]]) -> bytes:
    """Sorted, so that it does not tell which keys left together. One that came back under other terms is not listed."""
    keys = {key for some in ever_revoked.values() for key in some}
    if keys:
        keys -= {key for key, *_ in Lineage(store.catalogue, shards_of(shelf.retained())).spans("key", keys)}
    return "".join(f"{key}\n" for key in sorted(keys)).encode()
