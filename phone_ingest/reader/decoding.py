"""FLAC to samples. FFmpeg's bare decoder takes a quarter less time than libsndfile, and decoding is most of reading."""

from typing import cast

import av
import numpy as np

from phone_ingest.audio.pcm import FULL_SCALE
from phone_ingest.reader.fetching import Item
from phone_ingest.release.shelf import Damaged

_STREAM_INFO = slice(8, 42)  # after the signature and a block's header
_LAST_BLOCK = 0x80


def decoded(item: Item) -> Item:
    flac, codec = item["flac"], av.CodecContext.create("flac", "r")
    codec.extradata, codec.thread_count = flac[_STREAM_INFO], 1
    frames = codec.decode(av.Packet(flac[_first_frame(flac) :]))
    blocks = [np.frombuffer(cast(bytes, frame.planes[0]), np.int16, frame.samples) for frame in frames]
    audio = np.concatenate(blocks, dtype=np.float32)
    if len(audio) != item["num_samples"]:
        raise Damaged(f"sample {item['key']} has {len(audio):,} samples of audio, not {item['num_samples']:,}")
    audio *= 1 / FULL_SCALE
    return item | {"audio": audio}


def _first_frame(flac: bytes) -> int:
    at, last = len(b"fLaC"), False
    while not last:
        last = bool(flac[at] & _LAST_BLOCK)
        at += 4 + int.from_bytes(flac[at + 1 : at + 4])
    return at
