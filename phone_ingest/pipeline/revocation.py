"""Which released samples may no longer be out, whatever the cause: a lost right, personal data, a takedown."""

from collections.abc import Mapping
from typing import NamedTuple

from phone_ingest.pipeline.ledger import Ledger
from phone_ingest.records import Protection
from phone_ingest.release.lineage import Lineage, shards_of
from phone_ingest.release.shelf import Shelf
from phone_ingest.rights.gate import Ruling
from phone_ingest.store.database import rows
from phone_ingest.store.store import Store


class Packed(NamedTuple):
    """The terms under which clips went into a shard."""

    pool: str
    license: str | None
    protection: str
    disguised: bool

    def hold_under(self, ruling: Ruling) -> bool:
        is_protected = ruling.is_met_by(Protection(self.protection), self.disguised)
        return is_protected and (ruling.pool, ruling.license) == (self.pool, self.license)


def revoked(ledger: Ledger, lineage: Lineage) -> dict[str, set[str]]:
    """Keys, by shard."""
    sql = """
        SELECT p.pool, p.license, p.protection, p.disguised,
            e.pool, e.license, coalesce(e.protection, 'none'), e.disguise, list(p.edition)
        FROM placed p LEFT JOIN entries e ON id = recording GROUP BY ALL
    """
    groups, editions = ledger.query(sql, placed=lineage.placements), []
    for (*packed, pool, license, protection, disguise), some in zip(
        rows(groups.remove_column(8)), groups[8], strict=True
    ):
        if not Packed(*packed).hold_under(
            Ruling(pool, "", license, protection=Protection(protection), disguise=disguise)
        ):
            editions += some.as_py()
    return lineage.holding(
        editions, ledger.query("SELECT id AS recording, unnest(barred, recursive := true) FROM entries")
    )


def removed_list(store: Store, shelf: Shelf, ever_revoked: Mapping[str, set[str]]) -> bytes:
    """Sorted, so that it does not tell which keys left together. One that came back under other terms is not listed."""
    keys = {key for some in ever_revoked.values() for key in some}
    if keys:
        keys -= {key for key, *_ in Lineage(store.catalogue, shards_of(shelf.retained())).spans("key", keys)}
    return "".join(f"{key}\n" for key in sorted(keys)).encode()
