"""Lhotse Shar: a folder for each part, with `cuts.NNNNNN.jsonl.gz` beside `recording.NNNNNN.tar`."""

import gzip
import json
import tarfile
from collections.abc import Sequence
from typing import Any

from phone_ingest.exports.parts import Item, Part, Site, add_to_tar
from phone_ingest.timeline import RATE

_CUSTOM = "pool", "license", "source", "style", "protection", "region", "age_band", "snr_db", "text_origin"


def write(parts: Sequence[Part], site: Site) -> None:
    for part in parts:
        for number, items in enumerate(part.shards(site.shards)):
            with (
                gzip.open(site.new(f"{part.name}/cuts.{number:06d}.jsonl.gz"), "wt", 6, "utf-8") as cuts,
                tarfile.open(site.new(f"{part.name}/recording.{number:06d}.tar"), "w") as tar,
            ):
                for item in items:
                    cut = _cut(item)
                    cuts.write(json.dumps(cut) + "\n")
                    add_to_tar(tar, f"{item['key']}.flac", item["flac"])
                    add_to_tar(tar, f"{item['key']}.json", json.dumps(cut["recording"]).encode())


def _cut(item: Item) -> dict[str, Any]:
    key, duration = item["key"], item["num_samples"] / RATE
    whole = {"id": key, "start": 0, "duration": duration, "channel": 0}
    words = [[word["text"], word["start_s"], round(word["end_s"] - word["start_s"], 6)] for word in item["words"]]
    supervision = {
        **whole,
        "recording_id": key,
        "text": item["normalized"],
        "language": item["language"],
        "speaker": item["speaker_id"],
        "gender": item["sex"],
        "custom": {"written": item["text"], **{name: item[name] for name in _CUSTOM}},
        **({"alignment": {"word": words}} if words else {}),
    }
    recording = {
        "id": key,
        "sources": [{"type": "shar", "channels": [0], "source": ""}],
        "sampling_rate": RATE,
        "num_samples": item["num_samples"],
        "duration": duration,
        "channel_ids": [0],
    }
    return {**whole, "supervisions": [supervision], "recording": recording, "type": "MonoCut"}
