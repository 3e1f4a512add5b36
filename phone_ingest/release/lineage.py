"""Questions about what is in which shard, and where it came from."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from typing import Literal, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from phone_ingest.records import Area, Member, Pool
from phone_ingest.release.schema import Manifest, Shard
from phone_ingest.store.arrow import type_of
from phone_ingest.store.catalogue import Catalogue
from phone_ingest.store.database import listed, query, tuples
from phone_ingest.timeline import RATE, Span

TERMS = ["recording", "pool", "license", "protection", "disguised"]
"""What all the clips of an edition have in common."""
_SPANS = pa.schema({"recording": pa.string(), "start": pa.int64(), "end": pa.int64()})
_FIELDS = pa.schema([("url", pa.string()), *type_of(Member)])


def shards_of(manifests: Iterable[Manifest]) -> set[Shard]:
    return {shard for manifest in manifests for shard in manifest.shards}


def spans_table(spans: Mapping[str, Iterable[Span]]) -> pa.Table:
    return pa.Table.from_pylist([{"recording": id, **s._asdict()} for id, some in spans.items() for s in some], _SPANS)


class Lineage:
    """Of these shards, or of all that were ever packed."""

    def __init__(self, catalogue: Catalogue, shards: Iterable[Shard | str] | None = None) -> None:
        self._catalogue = catalogue
        self._urls = None if shards is None else {shard if isinstance(shard, str) else shard.url for shard in shards}

    @classmethod
    def ever_in(cls, catalogue: Catalogue, area: Area) -> Self:
        folders = tuple(f"shards/{pool}/" for pool in Pool if pool.area is area)
        return cls(
            catalogue, (url for url in catalogue.shards.arrow(["url"])[0].to_pylist() if url.startswith(folders))
        )

    @cached_property
    def lengths(self) -> pa.Table:
        """For each `edition`, how many `samples` of its recording these shards hold."""
        return self._by_edition([])

    @cached_property
    def placements(self) -> pa.Table:
        """As `lengths`, with the `TERMS` of each."""
        return self._by_edition(TERMS)

    def kinds(self) -> dict[str, str]:
        """For each key, the folder of its shard."""
        return dict(tuples(query("SELECT DISTINCT key, parse_dirpath(url) FROM members", members=self._members("key"))))

    def untraced(self) -> list[str]:
        """The shards of which the catalogue knows nothing."""
        return sorted((self._urls or set()).difference(self._catalogue.shards.arrow(["url"])[0].to_pylist()))

    def holding(self, editions: Collection[str], spans: pa.Table | Mapping[str, Iterable[Span]]) -> dict[str, set[str]]:
        """By shard, the keys of samples with audio of these editions, or of these spans of recordings."""
        spans = spans if isinstance(spans, pa.Table) else spans_table(spans)
        sql = """
            SELECT {0} FROM members WHERE edition IN (FROM editions)
            UNION SELECT {0} FROM members m JOIN spans s
            ON m.recording = s.recording AND m.start < s."end" AND s.start < m."end"
        """
        if not (editions or len(spans)):
            return {}
        # Keys are most of the table, and are not read until there is something to name.
        fields, given = ("edition", "recording", "start", "end"), {"editions": listed(editions), "spans": spans}
        urls = query(sql.format("url"), members=self._members(*fields), **given)[0].to_pylist()
        members, found = self._members("key", *fields, among=urls), defaultdict(set)
        for url, key in tuples(query(sql.format("url, key"), members=members, **given)):
            found[url].add(key)
        return dict(found)

    def spans(self, column: Literal["key", "edition"], values: Collection[str]) -> list[tuple[str, str, Span]]:
        """The value, the recording and the span of each fragment whose `key` or `edition` is among these."""
        if not values:
            return []
        sql = f'SELECT DISTINCT {column}, recording, start, "end" FROM members WHERE {column} IN (FROM wanted)'
        found = query(sql, members=self._members(column, "recording", "start", "end"), wanted=listed(values))
        return [(value, recording, Span(start, end)) for value, recording, start, end in tuples(found)]

    def fragments(self) -> pa.Table:
        """A row for each: `key`, `origin`, `start_s` and `end_s`."""
        sql = f"""
            SELECT key, origin, start / {RATE} AS start_s, "end" / {RATE} AS end_s
            FROM members JOIN recordings ON recording = id ORDER BY origin, start
        """
        recordings = self._catalogue.recordings.arrow(["id", "origin"])
        return query(sql, members=self._members("key", "recording", "start", "end"), recordings=recordings)

    def _by_edition(self, terms: list[str]) -> pa.Table:
        """Millions of clips are first summed by their editions' numbers, which is quicker than by their names."""
        names, sums = ["edition", *terms], [_empty("edition", *terms).append_column("samples", [np.zeros(0)])]
        for batch in self._members(*names, "start", "end").to_batches():
            if len(batch):
                numbers = batch["edition"].indices.to_numpy()
                totals = np.bincount(numbers, pc.subtract(batch["end"], batch["start"]))
                (example := np.zeros(len(totals), int))[numbers] = np.arange(len(numbers))
                found = pa.table(batch.select(names).take(example[totals > 0])).cast(_empty(*names).schema)
                sums.append(found.append_column("samples", [totals[totals > 0]]))
        sql = f"SELECT {', '.join(names)}, sum(samples)::BIGINT AS samples FROM sums GROUP BY ALL"
        return query(sql, sums=pa.concat_tables(sums))

    def _members(self, *fields: str, among: Collection[str] | None = None) -> pa.Table:
        """These fields, and `url`."""
        urls = self._urls if among is None else among
        parts = self._catalogue.shards.unnested("members", fields, urls)
        return pa.concat_tables(parts) if parts else _empty("url", *fields)


def _empty(*fields: str) -> pa.Table:
    return _FIELDS.empty_table().select(fields)
