"""A release's datasheet, with the header that makes it a Hugging Face dataset card. It quotes no outside text."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import pyarrow as pa
import yaml
from jinja2 import Environment, PackageLoader, StrictUndefined

from phone_ingest.records import Area, Pool, Split
from phone_ingest.release.balance import COLUMNS, Balance
from phone_ingest.release.packing import kind_of
from phone_ingest.release.schema import Index, Manifest, Sample
from phone_ingest.release.shelf import Damaged, Shelf
from phone_ingest.store.arrow import schema_of
from phone_ingest.store.objects import Missing
from phone_ingest.timeline import RATE

Composition = Mapping[str, Counter[str]]
"""Samples of audio, by a heading and then by a value."""
_HELD_OUT: tuple[Split, ...] = "test", "dev"
HUB_SPLITS = {"train": "train", "dev": "validation", "test": "test"}

_templates = Environment(loader=PackageLoader(__package__), undefined=StrictUndefined, trim_blocks=True)
_templates.filters["clock"] = lambda seconds: "{:,}:{:02d}:{:02d}".format(
    round(seconds) // 3600, *divmod(round(seconds) % 3600, 60)
)


def datasheet(shelf: Shelf, manifest: Manifest, composition: Composition, indexes: Sequence[Index]) -> str:
    parts = [(index, [shard for shard in manifest.shards if kind_of(shard) == kind_of(index)]) for index in indexes]
    return _templates.get_template("datasheet.md").render(
        header=yaml.safe_dump(_card(shelf.area, manifest), allow_unicode=True, sort_keys=False),
        is_internal=shelf.area is Area.INTERNAL,
        manifest=manifest,
        parts=parts,
        composition=composition,
        balances=balances([(shelf, manifest)]),
        rate=RATE,
    )


def balances(releases: Sequence[tuple[Shelf, Manifest]]) -> dict[Split, Balance]:
    found = {split: Balance(row for pair in releases for row in _rows(*pair, split)) for split in _HELD_OUT}
    return {split: balance for split, balance in found.items() if balance.speakers}


def _rows(shelf: Shelf, manifest: Manifest, split: Split) -> Iterator[dict[str, Any]]:
    for shard in (shard for shard in manifest.shards if shard.split == split):
        with suppress(Missing, Damaged):  # that is for `verify` to report, and must not stop a takedown
            yield from shelf.table(shard, COLUMNS).to_pylist()


def _card(area: Area, manifest: Manifest) -> dict[str, Any]:
    files = defaultdict[tuple[str, str], dict[str, list[str]]](lambda: defaultdict(list))
    for shard in sorted(manifest.shards, key=lambda s: (list(Pool).index(s.pool), s.subset)):
        files[shard.pool, shard.subset][HUB_SPLITS[shard.split]].append(shard.url)
    card = {
        "pretty_name": "Phoné" if area is Area.PUBLIC else "Phoné, internal",
        "language": ["it"],
        "task_categories": ["automatic-speech-recognition"],
        "license": "other",
        "license_name": "per-sample" if area is Area.PUBLIC else "not-for-distribution",
        "license_link": manifest.credits,
        "configs": [
            {"config_name": f"{pool}-{subset}", "data_files": [{"split": s, "path": urls} for s, urls in by.items()]}
            for (pool, subset), by in files.items()
        ],
        # Left to guess, `datasets` would type a field by five samples in which it may be null.
        "dataset_info": [{"config_name": f"{pool}-{subset}", "features": _features(subset)} for pool, subset in files],
    }
    return {name: value for name, value in card.items() if value}


def _features(subset: str) -> list[dict[str, Any]]:
    texts = ["txt"] * (subset == "transcribed") + ["__key__", "__url__"]
    return [
        {"name": "flac", "dtype": {"audio": {"sampling_rate": RATE}}},
        {"name": "json", "struct": [_feature(field) for field in schema_of(Sample)]},
        *({"name": name, "dtype": "string"} for name in texts),
    ]


def _feature(field: pa.Field) -> dict[str, Any]:
    if not pa.types.is_list(field.type):
        return {"name": field.name, "dtype": str(field.type).replace("double", "float64")}
    item = field.type.value_type
    return {"name": field.name, "list": [_feature(part) for part in item] if pa.types.is_struct(item) else str(item)}
