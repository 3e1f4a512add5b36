"""What travels with every export: its terms, its credits, its version, and how to follow withdrawals."""

from collections.abc import Iterable, Sequence
from datetime import datetime

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pydantic import Field

from phone_ingest.exports.parts import Part, Site
from phone_ingest.records import Firmness, Pool, Record, now
from phone_ingest.release.schema import REMOVED
from phone_ingest.rights.licences import find_licence

NOTICE, SUMMARY, INTERNAL = "NOTICE.txt", "export.json", "INTERNAL-DO-NOT-DISTRIBUTE.txt"
INTERNAL_WARNING = "INTERNAL: this export holds material that may not be distributed. Do not share or upload it."
TERMS = {
    Pool.OPEN: "any use, with credit",
    Pool.SHARE_ALIKE: "any use, with credit; what is adapted from it must have the same licence",
    Pool.NON_COMMERCIAL: "no commercial use; with credit",
    Pool.NON_COMMERCIAL_SHARE_ALIKE: "no commercial use; with credit; what is adapted must have the same licence",
    Pool.INTERNAL: "not for distribution",
}


class Source(Record):
    url: str
    version: int
    splits: Firmness


class Amount(Record):
    samples: int
    hours: float


class Summary(Record):
    """`export.json`, which is the last file to appear."""

    format: str
    created: datetime = Field(default_factory=now)
    id: str | None
    """In the store's catalogue, where it is recorded."""
    sources: tuple[Source, ...]
    where: str | None
    hours: float | None
    pools: tuple[Pool, ...]
    parts: dict[str, Amount]
    sample_rate: int

    @property
    def warnings(self) -> list[str]:
        mixed = f"It mixes the pools {', '.join(self.pools)}. Each sample keeps its terms: using all must meet all."
        return [INTERNAL_WARNING] * (Pool.INTERNAL in self.pools) + [mixed] * (len(self.pools) > 1)


def write_notices(site: Site, summary: Summary, parts: Sequence[Part], credits: Iterable[str]) -> None:
    if Pool.INTERNAL in summary.pools:
        site.write_lines(INTERNAL, [INTERNAL_WARNING])
    rows = pa.concat_tables(part.rows for part in parts)
    site.write_lines(NOTICE, _notice(summary, pc.unique(rows["license"]).drop_null().to_pylist()))
    site.write_lines("CREDITS.txt", credits)
    site.write_lines("keys.txt", rows["key"].to_pylist())
    pq.write_table(rows.drop_columns(["shard", "size"]), site.new("samples.parquet"), compression="zstd")


def _notice(summary: Summary, licences: Sequence[str]) -> list[str]:
    names = sorted({name for joined in licences for name in joined.split(" AND ")})
    provisional = "The splits are provisional: a later release may have another dev and test."
    changes = f"These clips were cut anew from the recordings, at {summary.sample_rate} Hz."
    return [
        *(f"{warning}\n" for warning in summary.warnings),
        f"Exported on {summary.created:%Y-%m-%d} in the {summary.format} layout, from:",
        *(f"  version {source.version} of {source.url}" for source in summary.sources),
        *([provisional] if any(source.splits == "provisional" for source in summary.sources) else []),
        "\nTerms, with no warranty. samples.parquet has each sample's pool and licence.",
        *(f"  {pool}: {TERMS[pool]}" for pool in summary.pools),
        *(f"  {licence.id} <{licence.url}>" for licence in map(find_licence, names) if licence),
        "\nCREDITS.txt credits the whole release. Pass it and this notice on with the audio.",
        *([changes] if summary.format == "tts" else []),
        "\nSpeakers and owners can withdraw audio, and this copy does not follow by itself. Now and then, fetch",
        *(f"  {source.url}/{REMOVED}" for source in summary.sources),
        f"If `grep -Fxf {REMOVED} keys.txt` prints a key, delete this export and make it again.",
    ]
