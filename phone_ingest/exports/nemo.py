"""NeMo's tarred sets: a folder for each part, with `audio_N.tar` and their manifests."""

import json
import logging
import tarfile
from collections.abc import Iterator, Sequence
from itertools import islice

import yaml

from phone_ingest.errors import counted
from phone_ingest.exports.parts import Item, Part, Site, add_to_tar
from phone_ingest.records import now
from phone_ingest.timeline import RATE

log = logging.getLogger(__name__)


def write(parts: Sequence[Part], site: Site) -> None:
    for part in parts:
        # Unequal shards can hang training. Dev and test must be whole, which only a single shard always is.
        count = part.shard_count(site.shards) if part.is_for_training else 1
        each, left = divmod(len(part), count)
        _write_set(site, part.name, part.items, count, each)
        if left:
            _write_set(site, f"{part.name}_remainder", part.items, 1, left)
            log.warning("NeMo needs equal shards, so %s_remainder/ holds %s", part.name, counted(left, "more sample"))


def _write_set(site: Site, name: str, items: Iterator[Item], count: int, each: int) -> None:
    with site.new(f"{name}/tarred_audio_manifest.json").open("w") as whole:
        for number in range(count):
            with (
                tarfile.open(site.new(f"{name}/audio_{number}.tar"), "w") as tar,
                site.new(f"{name}/sharded_manifests/manifest_{number}.json").open("w") as manifest,
            ):
                for item in islice(items, each):
                    add_to_tar(tar, f"{item['key']}.flac", item["flac"])
                    manifest.write(line := _line(item, number))
                    whole.write(line)
    config = {"num_shards": count, "shuffle": False, "shard_manifests": True}
    created = f"{now():%Y-%m-%d %H-%M-%S}"
    metadata = {"created_datetime": created, "version": 0, "num_samples_per_shard": each, "dataset_config": config}
    site.new(f"{name}/metadata.yaml").write_text(yaml.safe_dump(metadata))


def _line(item: Item, shard: int) -> str:
    entry = {
        "audio_filepath": f"{item['key']}.flac",
        "duration": item["num_samples"] / RATE,
        "text": item["normalized"] or "",
        "written": item["text"] or "",
        "shard_id": shard,
        "pool": item["pool"],
    }
    return json.dumps(entry | ({"lang": item["language"]} if item["language"] else {})) + "\n"
