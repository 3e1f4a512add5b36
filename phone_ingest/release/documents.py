"""Writes what describes a release: its datasheet, Croissant metadata, wids indexes and checksums."""

import json
from collections.abc import Iterator
from itertools import groupby
from pathlib import PurePosixPath

from phone_ingest.release.croissant import croissant
from phone_ingest.release.datasheet import Composition, datasheet
from phone_ingest.release.packing import kind_of
from phone_ingest.release.schema import Documents, Index, Manifest
from phone_ingest.release.shelf import Shelf

FOLDER = "documents"


def documented(shelf: Shelf, manifest: Manifest, composition: Composition) -> Manifest:
    indexes = tuple(_indexes(shelf, manifest))
    sheet = shelf.add(FOLDER, datasheet(shelf, manifest, composition, indexes).encode(), ".md")
    metadata = shelf.add(FOLDER, _json(croissant(shelf.area, manifest, composition["Licence"].keys())), ".json")
    paths = sorted({*manifest.files, sheet, metadata, *(index.url for index in indexes)} - {manifest.removed})
    checksums = shelf.add(FOLDER, "".join(f"{PurePosixPath(path).stem}  {path}\n" for path in paths).encode(), ".txt")
    documents = Documents(datasheet=sheet, croissant=metadata, checksums=checksums, indexes=indexes)
    return manifest.model_copy(update={"documents": documents})


def _indexes(shelf: Shelf, manifest: Manifest) -> Iterator[Index]:
    for kind, group in groupby(sorted(manifest.shards, key=kind_of), kind_of):
        shards = list(group)
        # wids resolves paths against the index's own folder.
        listed = [{"url": f"../{shard.url}", "nsamples": shard.nsamples, "filesize": shard.size} for shard in shards]
        index = {"__kind__": "wids-shard-index-v1", "wids_version": 1, "name": f"phone/{kind}", "shardlist": listed}
        first = shards[0]
        yield Index(
            url=shelf.add(FOLDER, _json(index), ".json"), pool=first.pool, subset=first.subset, split=first.split
        )


def _json(value: object) -> bytes:
    return json.dumps(value, indent=1, ensure_ascii=False).encode()
