"""Chooses samples from a release, and writes them in a training framework's layout."""

import io
import socket
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count, product
from pathlib import Path
from typing import Literal, Self, get_args
from urllib.parse import urlsplit

import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field, PositiveInt, model_validator

from phone_ingest.errors import PhoneError
from phone_ingest.exports import fairseq, huggingface, kaldi, lexicon, lhotse, ljspeech, nemo
from phone_ingest.exports.budget import cleanest_first, first_hours, speakers_in_turn
from phone_ingest.exports.folder import check_is_free, staged
from phone_ingest.exports.notice import SUMMARY, Amount, Source, Summary, write_notices
from phone_ingest.exports.parts import COLUMNS, Item, Layout, Part, Site, part_name
from phone_ingest.pipeline.exporting.export_log import shares_of
from phone_ingest.pipeline.exporting.export_voice import CLEAN, Voice
from phone_ingest.pipeline.judging.policy import record_policy
from phone_ingest.pipeline.judging.tombstones import Tombstones
from phone_ingest.pipeline.workers import Progress
from phone_ingest.reader.edition import find_manifest
from phone_ingest.reader.epoch import Lane
from phone_ingest.reader.selection import Criteria, Selection, select
from phone_ingest.reader.transport import open_transport
from phone_ingest.records import Area, Export, Pool, Record, Split
from phone_ingest.release.schema import Manifest, Subset
from phone_ingest.release.shelf import check_content
from phone_ingest.settings import Settings
from phone_ingest.store import layout
from phone_ingest.store.store import Store
from phone_ingest.timeline import RATE

LAYOUTS: dict[str, Layout] = {
    "lhotse": lhotse.write,
    "nemo": nemo.write,
    "fairseq": fairseq.write,
    "kaldi": kaldi.write,
    "huggingface": huggingface.write,
    "tts": ljspeech.write,
    "lexicon": lexicon.write,
}
_OVERTAKEN = "audio was withdrawn during the export, so none of it is kept: run it again"


class Order(Record):
    """What to export, and where to."""

    format: Literal["lhotse", "nemo", "fairseq", "kaldi", "huggingface", "tts", "lexicon"]
    out: Path
    version: tuple[str, ...] = ()
    subset: Subset | None = None
    split: tuple[Split, ...] = ()
    where: str | None = None
    hours: float | None = Field(None, gt=0, le=1e6)
    pool: tuple[Pool, ...] = (Pool.OPEN,)
    randomized: bool = False
    speaker: str | None = None
    shards: PositiveInt | None = None

    @model_validator(mode="after")
    def _options_fit_the_format(self) -> Self:
        if self.speaker and not self.is_tts:
            raise ValueError("--speaker is for tts; use --where \"speaker_id = '…'\"")
        if self.is_tts and (self.randomized or self.subset == "untranscribed"):
            raise ValueError("tts takes only transcribed clips that need no protection")
        if self.format == "lexicon" and self.subset == "untranscribed":
            raise ValueError("a lexicon is made of transcripts")
        if self.shards and self.format not in ("lhotse", "nemo", "huggingface"):
            raise ValueError(f"{self.format} has no shards")
        return self

    @property
    def is_tts(self) -> bool:
        return self.format == "tts"

    @property
    def condition(self) -> str | None:
        return self.where or (CLEAN if self.is_tts else None)

    @property
    def splits(self) -> Sequence[Split]:
        return self.split or (("train",) if self.is_tts else get_args(Split))


@dataclass(frozen=True)
class _Choice:
    manifests: dict[str, Manifest]
    credits: list[str]
    parts: dict[str, pa.Table]
    items: Callable[[pa.Table], Iterator[Item]]
    rate: int


def export_release(
    urls: Sequence[str], order: Order, progress: Progress = lambda done, total: None, write: Layout | None = None
) -> Summary:
    """For anyone who can read a release. No store hears of it. `write` takes the place of the format's layout."""
    if order.is_tts:
        raise PhoneError("tts is cut from the originals, so it needs --store")
    _check_place(order.out, [open_transport(url).url for url in urls])
    choice = _choose(urls, order)
    with staged(order.out) as folder:
        return _write(choice, order, folder, None, progress, write)


def export_store(
    store: Store,
    settings: Settings,
    order: Order,
    by: str,
    progress: Progress = lambda done, total: None,
    write: Layout | None = None,
) -> Summary:
    """It is recorded before any audio is written, so that takedowns name even an export that was killed."""
    _check_place(order.out, [store.objects.url])
    record_policy(store, settings)
    urls = [f"{store.objects.url}/{area}" for area in Area if any(pool.area is area for pool in order.pool)]
    with store.objects.lock():
        if any(not receipt.finished_at for receipt in Tombstones(store).receipts):
            raise PhoneError("a takedown is unfinished: run `phone-ingest release` first")
        choice = _choose(urls, order, store)
        shares = tuple(share for rows in choice.parts.values() for share in shares_of(store, rows))
        export = Export(by=by, host=socket.gethostname(), folder=str(order.out), format=order.format, shares=shares)
        store.catalogue.exports.put([export])
    try:
        with staged(order.out) as folder:
            summary = _write(choice, order, folder, export.id, progress, write)
            if any(copy.id == export.id for receipt in Tombstones(store).receipts for copy in receipt.exports):
                raise PhoneError(_OVERTAKEN)
            return summary
    except BaseException:
        if not (order.out.is_dir() and any(order.out.iterdir())):
            with store.objects.lock():
                store.catalogue.exports.delete([export.id])
        raise


def _check_place(out: Path, sources: Sequence[str]) -> None:
    check_is_free(out)
    stores = [str(parent) for parent in out.parents if (parent / layout.MARKER).exists()]
    if source := next(filter(out.is_relative_to, [*sources, *stores]), None):
        raise PhoneError(f"an export cannot go inside {source}")


def _choose(urls: Sequence[str], order: Order, store: Store | None = None) -> _Choice:
    selection = _select(urls, order)
    rows = selection.table(list(COLUMNS)).filter(pc.field("split").isin(order.splits))
    voice = Voice(store, rows, order.speaker) if store and order.is_tts else None
    if not (parts := dict(_parts(voice.rows if voice else rows, order))):
        hint = "without --pool, only the open pool is taken"
        if "train" not in order.splits and all(m.splits == "none" for m in selection.manifests.values()):
            hint = "the release is too small to have dev and test, so all of it is train"
        raise PhoneError(f"no sample meets these options; {hint}")
    return _Choice(
        selection.manifests,
        [_credits(url, manifest) for url, manifest in selection.manifests.items()],
        parts,
        voice.items if voice else partial(_released, selection),
        voice.rate if voice else RATE,
    )


def _select(urls: Sequence[str], order: Order) -> Selection:
    """As `phone_ingest.load` does, but without its dataset, whose import of torch takes seconds and 700 MB."""
    transports = list({transport.url: transport for transport in map(open_transport, urls)}.values())
    versions = order.version if len(order.version) > 1 else (order.version or (None,)) * len(transports)
    if len(versions) != len(transports):
        raise PhoneError("give one --version, or one for each area")
    subset = "transcribed" if order.format in ("tts", "lexicon") else order.subset
    split = order.splits[0] if len(order.splits) == 1 else None
    criteria = Criteria(subset, split, order.condition, tuple(map(str, order.pool)), order.randomized)
    return select([(t, find_manifest(t, version)) for t, version in zip(transports, versions, strict=True)], criteria)


def _released(selection: Selection, rows: pa.Table) -> Iterator[Item]:
    return filter(None, Lane(selection.only(rows["key"].to_pylist()), range(len(rows))).samples())


def _parts(rows: pa.Table, order: Order) -> Iterator[tuple[str, pa.Table]]:
    for subset, split in product(get_args(Subset), get_args(Split)):
        own = rows.filter((pc.field("subset") == subset) & (pc.field("split") == split))
        if own and order.hours and split == "train":
            own = first_hours((cleanest_first if order.is_tts else speakers_in_turn)(own), order.hours)
        if own:
            yield part_name(subset, split), own


def _credits(url: str, manifest: Manifest) -> str:
    check_content(manifest.credits, io.BytesIO(data := open_transport(url).read(manifest.credits)))
    return data.decode()


def _write(
    choice: _Choice, order: Order, folder: Path, id: str | None, progress: Progress, write: Layout | None
) -> Summary:
    total, done = sum(map(len, choice.parts.values())), count()

    def items(rows: pa.Table) -> Iterator[Item]:
        found = choice.items(rows)
        for _ in range(len(rows)):
            progress(next(done), total)
            if (item := next(found, None)) is None:  # the reader passes over what has been withdrawn
                raise PhoneError(_OVERTAKEN)
            yield item

    parts = [Part(name, rows, items(rows)) for name, rows in choice.parts.items()]
    pools = {pool for part in parts for pool in pc.unique(part.rows["pool"]).to_pylist()}
    sources = (
        Source(url=_without_password(url), version=m.version, splits=m.splits) for url, m in choice.manifests.items()
    )
    summary = Summary(
        format=order.format,
        id=id,
        sources=tuple(sources),
        where=order.condition,
        hours=order.hours,
        pools=tuple(pool for pool in Pool if pool in pools),
        parts={part.name: Amount(samples=len(part), hours=part.hours) for part in parts},
        sample_rate=choice.rate,
    )
    write_notices(site := Site(folder, order.out, order.shards), summary, parts, choice.credits)
    (write or LAYOUTS[order.format])(parts, site)
    site.write_lines(SUMMARY, [summary.model_dump_json(indent=1)])
    return summary


def _without_password(url: str) -> str:
    """
    >>> _without_password("https://me:secret@example.org/public")
    'https://example.org/public'
    """
    host = urlsplit(url).netloc
    return url.replace(host, host.rpartition("@")[2], 1)
