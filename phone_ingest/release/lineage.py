"""Questions about what is in which shard, and where it came from."""

from collections.abc import Iterable
from typing import NamedTuple

import duckdb
import pyarrow as pa

from phone_ingest.release.schema import Manifest
from phone_ingest.store.catalogue import Catalogue
from phone_ingest.timeline import RATE


class Placement(NamedTuple):
    """One edition of a recording, and the shards that hold its clips."""

    edition: str
    recording: str
    pool: str
    license: str | None
    urls: list[str]


def placements(catalogue: Catalogue, manifests: Iterable[Manifest]) -> list[Placement]:
    query = "SELECT edition, recording, pool, license, list(DISTINCT url) FROM members GROUP BY ALL"
    with _database(catalogue, manifests) as database:
        return [Placement(*row) for row in database.sql(query).fetchall()]


def untraced(manifests: Iterable[Manifest], placed: Iterable[Placement]) -> list[str]:
    """The shards of which the catalogue knows nothing."""
    traced = {url for placement in placed for url in placement.urls}
    return sorted({shard.url for manifest in manifests for shard in manifest.shards} - traced)


def fragments(catalogue: Catalogue, manifests: Iterable[Manifest]) -> pa.Table:
    """A row for each fragment: `key`, `origin`, `start_s` and `end_s`."""
    query = f"""
        SELECT key, origin, start / {RATE} AS start_s, "end" / {RATE} AS end_s
        FROM members JOIN recordings ON recording = id ORDER BY origin, start
    """
    with _database(catalogue, manifests) as database:
        database.register("recordings", catalogue.recordings.arrow(["id", "origin"]))
        return pa.table(database.sql(query))


def _database(catalogue: Catalogue, manifests: Iterable[Manifest]) -> duckdb.DuckDBPyConnection:
    urls = {shard.url for manifest in manifests for shard in manifest.shards}
    database = duckdb.connect(config={"autoinstall_known_extensions": False})
    database.register("shards", catalogue.shards.arrow(["url", "members"], urls))
    database.sql("CREATE VIEW members AS SELECT url, unnest(members, recursive := true) FROM shards")
    return database
