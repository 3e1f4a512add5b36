"""FLAC to samples."""

import io

import soundfile

from phone_ingest.reader.fetching import Item


def decoded(item: Item) -> Item:
    return item | {"audio": soundfile.read(io.BytesIO(item["flac"]), dtype="float32")[0]}
