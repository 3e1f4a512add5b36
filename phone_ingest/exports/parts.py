"""What every layout is given, and what they have in common."""

import io
import math
import tarfile
import wave
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from phone_ingest.timeline import RATE

SHARD_BYTES = 500_000_000
# These are held for every sample. The rest of a row, with its timed words, comes only with its audio.
COLUMNS = (
    *("key", "shard", "size", "num_samples", "pool", "license", "subset", "split", "protection", "disguised"),
    *("recording_id", "speaker_id", "sex", "snr_db", "text", "normalized"),
)

Item = Mapping[str, Any]
"""A row's fields, and its audio as `flac`."""


@dataclass(frozen=True)
class Part:
    """The samples of one subset and split, which a layout keeps in files of their own."""

    name: str
    rows: pa.Table
    items: Iterator[Item]
    """One for each row, in any order. They are read as they are asked for."""

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def is_transcribed(self) -> bool:
        return not self.name.startswith("untranscribed")

    @property
    def is_for_training(self) -> bool:
        return self.name in ("train", "untranscribed")

    @property
    def hours(self) -> float:
        return float(pc.sum(self.rows["num_samples"]).as_py() / RATE / 3600)

    def shard_count(self, asked: int | None) -> int:
        """Unless asked, a power of two, so that the usual numbers of ranks and workers divide it."""
        needed = math.ceil(pc.sum(self.rows["size"]).as_py() / SHARD_BYTES)
        return min(len(self), asked if asked and self.is_for_training else 1 << (needed - 1).bit_length())

    def shards(self, asked: int | None) -> Iterator[Iterator[Item]]:
        """Their sizes differ by one at most. Read each before the next."""
        count = self.shard_count(asked)
        return (islice(self.items, (len(self) + number) // count) for number in range(count))


@dataclass(frozen=True)
class Site:
    """Where a layout writes. Its files are moved when the export is whole, so paths in them must be `final`."""

    folder: Path
    final: Path
    shards: int | None = None

    def new(self, name: str) -> Path:
        (path := self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        return path

    def write_wav(self, name: str, audio: NDArray[np.int16], rate: int) -> None:
        """Not with soundfile, which waits for the disk after every file."""
        with wave.open(str(self.new(name)), "wb") as file:
            file.setparams((1, audio.itemsize, rate, len(audio), "NONE", ""))
            file.writeframes(audio.data)

    def write_lines(self, name: str, lines: Iterable[str]) -> None:
        with self.new(name).open("w", encoding="utf-8") as file:
            file.writelines(f"{line}\n" for line in lines)


Layout = Callable[[Sequence[Part], Site], None]


def part_name(subset: str, split: str) -> str:
    """
    >>> part_name("transcribed", "dev"), part_name("untranscribed", "train")
    ('dev', 'untranscribed')
    """
    return split if subset == "transcribed" else subset if split == "train" else f"{subset}_{split}"


def audio_path(key: str, suffix: str) -> str:
    """In 256 folders, since a large export has millions of files."""
    return f"{key[:2]}/{key}{suffix}"


def on_one_line(text: str) -> str:
    r"""
    >>> on_one_line(" a\tb\r\nc\u2028d\0 ")
    'a b c d'
    """
    return " ".join((text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)).split())


def add_to_tar(tar: tarfile.TarFile, name: str, data: bytes) -> None:
    header = tarfile.TarInfo(name)
    header.size = len(data)
    tar.addfile(header, io.BytesIO(data))
