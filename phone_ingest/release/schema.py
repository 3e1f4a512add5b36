"""What a release says of itself. Readers with none of our code depend on these fields."""

from datetime import datetime
from typing import Literal

from phone_ingest.records import Firmness, Pool, Protection, Record, Sex, Split

LATEST, REMOVED, TAGS = "latest.json", "removed.txt", "tags.json"

Subset = Literal["transcribed", "untranscribed"]


def manifest_path(version: int) -> str:
    return f"releases/{version:06d}.json"


class TimedWord(Record):
    text: str
    start_s: float
    end_s: float


class Sample(Record):
    """A sample's `<key>.json`."""

    key: str
    pool: Pool
    subset: Subset = "untranscribed"
    split: Split = "train"
    num_samples: int
    recording_id: str | None
    speaker_id: str | None
    sex: Sex | None
    age_band: str | None
    region: str | None
    city: str | None
    source: str
    style: str | None
    language: str | None
    license: str | None
    protection: Protection
    disguised: bool
    seams: tuple[int, ...] = ()
    """In a randomized sample, where each fragment after the first begins."""
    snr_db: float
    loudness_lufs: float
    clipping: float
    bandwidth_hz: int
    text_origin: str | None = None
    text: str | None = None
    normalized: str | None = None
    sampa: str | None = None
    """The standard pronunciation of `normalized`, with spaces between phones and `|` between words."""
    text_score: float | None = None
    words_per_second: float | None = None
    words: tuple[TimedWord, ...] = ()


class Row(Sample):
    """A sample's row in the Parquet metadata, with the byte range of its FLAC."""

    shard: str
    offset: int
    size: int
    crc32: int
    """Of the FLAC, so that it can be checked without the rest of its shard."""


class Shard(Record):
    url: str
    nsamples: int
    sha256: str
    pool: Pool
    subset: Subset
    split: Split
    size: int
    seconds: float
    metadata: str


class Index(Record):
    """A wids index of the shards of one kind."""

    url: str
    pool: Pool
    subset: Subset
    split: Split


class Documents(Record):
    datasheet: str
    """Also a Hugging Face dataset card."""
    croissant: str
    checksums: str
    indexes: tuple[Index, ...]

    @property
    def by_usual_name(self) -> dict[str, str]:
        """The latest release's are copied to these, where tools look for them."""
        return {"README.md": self.datasheet, "croissant.json": self.croissant, "SHA256SUMS": self.checksums}


class Changes(Record):
    """Numbers of samples, since the release before."""

    added: int = 0
    removed: int = 0
    moved: int = 0
    """To another pool, subset or split."""


class Manifest(Record):
    """`latest.json`, and each file in `releases/`. Paths are relative to the area."""

    format: Literal[1] = 1
    version: int
    created: datetime
    revised: datetime | None = None
    """When audio that lost its right was last taken out."""
    metadata: tuple[str, ...]
    shards: tuple[Shard, ...]
    credits: str
    splits: Firmness = "none"
    """With `none` all is train. While they are `provisional`, a later release may have another dev and test."""
    draw: str | None = None
    """Names the splits. Releases of the two areas are disjoint together only if it is the same in both."""
    changes: Changes = Changes()
    homepage: str | None = None
    documents: Documents | None = None
    removed: Literal["removed.txt"] = "removed.txt"
    """The keys withdrawn from any release so far, one on each line."""

    @property
    def files(self) -> set[str]:
        files = {self.credits, self.removed, *self.metadata, *(shard.url for shard in self.shards)}
        if self.documents:
            files |= {*self.documents.by_usual_name.values(), *(index.url for index in self.documents.indexes)}
        return files

    @property
    def hours(self) -> float:
        return sum(shard.seconds for shard in self.shards) / 3600

    @property
    def nsamples(self) -> int:
        return sum(shard.nsamples for shard in self.shards)
