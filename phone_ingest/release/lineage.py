"""Questions about what is in which shard, and where it came from."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import cache
from typing import Literal, NamedTuple

import duckdb
import pyarrow as pa

from phone_ingest.records import Pool, Protection
from phone_ingest.release.schema import Manifest, Shard
from phone_ingest.store.catalogue import Catalogue
from phone_ingest.timeline import RATE, Span

_SPANS = pa.schema({"recording": pa.string(), "start": pa.int64(), "end": pa.int64()})


class Placement(NamedTuple):
    """One edition of a recording, and the shards that hold its clips."""

    edition: str
    recording: str
    pool: Pool
    license: str | None
    protection: Protection
    disguised: bool
    urls: list[str]
    num_samples: int


def shards_of(manifests: Iterable[Manifest]) -> set[Shard]:
    return {shard for manifest in manifests for shard in manifest.shards}


@cache
def _engine() -> duckdb.DuckDBPyConnection:
    """Starting one costs more than most of our queries. Each cursor has tables of its own."""
    return duckdb.connect(config={"autoinstall_known_extensions": False})


class Lineage:
    """Of these shards, or of all that were ever packed."""

    def __init__(self, catalogue: Catalogue, shards: Iterable[Shard] | None = None) -> None:
        self._catalogue, self._urls = catalogue, None if shards is None else {shard.url for shard in shards}
        self._database = _engine().cursor()
        self._database.register("shards", catalogue.shards.arrow(["url", "members"], self._urls))
        self._database.sql("CREATE TEMP VIEW members AS SELECT url, unnest(members, recursive := true) FROM shards")

    def placements(self) -> list[Placement]:
        query = """
            SELECT edition, recording, pool, license, protection, disguised, list(DISTINCT url), sum("end" - start)
            FROM members GROUP BY ALL
        """
        return [
            Placement(edition, recording, Pool(pool), license, Protection(protection), *rest)
            for edition, recording, pool, license, protection, *rest in self._database.sql(query).fetchall()
        ]

    def kinds(self) -> dict[str, str]:
        """For each key, the folder of its shard."""
        return dict(self._database.sql("SELECT DISTINCT key, parse_dirpath(url) FROM members").fetchall())

    def untraced(self) -> list[str]:
        """The shards of which the catalogue knows nothing."""
        return sorted(
            (self._urls or set()) - {url for (url,) in self._database.sql("SELECT url FROM shards").fetchall()}
        )

    def holding(self, editions: Collection[str], spans: Mapping[str, Iterable[Span]]) -> dict[str, set[str]]:
        """By shard, the keys of samples with audio of these editions, or of these spans of recordings."""
        rows = [{"recording": recording, **span._asdict()} for recording, some in spans.items() for span in some]
        self._database.register("spans", pa.Table.from_pylist(rows, _SPANS))
        query = """
            SELECT url, key FROM members WHERE edition IN (SELECT unnest(?::VARCHAR[]))
            UNION SELECT url, key FROM members m JOIN spans s
            ON m.recording = s.recording AND m.start < s."end" AND s.start < m."end"
        """
        found = defaultdict(set)
        for url, key in self._database.execute(query, [list(editions)]).fetchall():
            found[url].add(key)
        return dict(found)

    def spans(self, column: Literal["key", "edition"], values: Collection[str]) -> list[tuple[str, str, Span]]:
        """The value, the recording and the span of each fragment whose `key` or `edition` is among these."""
        query = f"""
            SELECT DISTINCT {column}, recording, start, "end"
            FROM members WHERE {column} IN (SELECT unnest(?::VARCHAR[]))
        """
        rows = self._database.execute(query, [list(values)]).fetchall()
        return [(value, recording, Span(start, end)) for value, recording, start, end in rows]

    def fragments(self) -> pa.Table:
        """A row for each: `key`, `origin`, `start_s` and `end_s`."""
        self._database.register("recordings", self._catalogue.recordings.arrow(["id", "origin"]))
        query = f"""
            SELECT key, origin, start / {RATE} AS start_s, "end" / {RATE} AS end_s
            FROM members JOIN recordings ON recording = id ORDER BY origin, start
        """
        return pa.table(self._database.sql(query))
