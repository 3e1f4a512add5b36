"""A Hugging Face dataset: Parquet files with the audio inside, and a card that names their splits."""

import json
from collections.abc import Sequence
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
import yaml

from phone_ingest.exports.notice import NOTICE
from phone_ingest.exports.parts import Part, Site
from phone_ingest.release.schema import Sample
from phone_ingest.store.arrow import schema_of
from phone_ingest.timeline import RATE

ROW_GROUP = 100  # what `datasets` uses for audio, since a reader holds a whole group
_AUDIO = pa.field("audio", pa.struct({"bytes": pa.binary(), "path": pa.string()}))
_FEATURES = {"info": {"features": {"audio": {"_type": "Audio", "sampling_rate": RATE}}}}


def write(parts: Sequence[Part], site: Site) -> None:
    schema = schema_of(Sample).insert(0, _AUDIO).with_metadata({"huggingface": json.dumps(_FEATURES)})
    for part in parts:
        for number, items in enumerate(part.shards(site.shards)):
            path = site.new(f"data/{part.name}/{number:06d}.parquet")
            # FLAC does not compress, repeat or sort.
            with pq.ParquetWriter(
                path, schema, compression="none", use_dictionary=False, write_statistics=False
            ) as out:
                while group := list(islice(items, ROW_GROUP)):
                    rows = [{**item, "audio": {"bytes": item["flac"], "path": f"{item['key']}.flac"}} for item in group]
                    out.write_table(pa.Table.from_pylist(rows, schema))
    notice = (site.folder / NOTICE).read_text("utf-8")
    site.write_lines("README.md", ["---", yaml.safe_dump(_card(parts)) + "---", "", "~~~~", notice + "~~~~"])


def _card(parts: Sequence[Part]) -> dict[str, Any]:
    files: dict[str, list[dict[str, str]]] = {}
    for part in parts:
        subset, split = (part.rows[name][0].as_py() for name in ("subset", "split"))
        entry = {"split": "validation" if split == "dev" else split, "path": f"data/{part.name}/*.parquet"}
        files.setdefault(subset, []).append(entry)
    configs = [{"config_name": name, "data_files": some, "default": name == min(files)} for name, some in files.items()]
    return {"license": "other", "license_name": "see-notice", "license_link": NOTICE, "configs": configs}
