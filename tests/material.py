"""Recordings with a known truth, and a reader of releases that uses none of our code."""

import csv
import hashlib
import io
import json
import tarfile
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import av
import numpy as np
import pyarrow.parquet as pq
import soundfile

from phone_ingest.audio.decode import decode

RATE = 16_000
VOICES = Path(__file__).parent / "data/voices"


@cache
def sentences(voice):
    with (VOICES / "index.tsv").open(encoding="utf-8") as index:
        rows = [row for row in csv.DictReader(index, delimiter="\t") if row["voice"] == voice]
    return [soundfile.read(VOICES / row["file"], dtype="float32")[0] for row in rows]


@cache
def lines(voice):
    with (VOICES / "index.tsv").open(encoding="utf-8") as index:
        return [row["text"] for row in csv.DictReader(index, delimiter="\t") if row["voice"] == voice]


@dataclass
class Talk:
    audio: np.ndarray
    turns: list[tuple[int, int, str]]

    def save(self, path):
        path.parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(path, self.audio, RATE, subtype="PCM_16")
        return path

    def heard_in(self, start, end):
        """Seconds of each voice within a span."""
        return +Counter(
            {
                v: sum(max(0, min(b, end) - max(a, start)) for a, b, w in self.turns if w == v) / RATE
                for *_, v in self.turns
            }
        )


def talk(script, gap=0.6):
    """A number in the script is the gap before the next sentence; a negative one makes it overlap."""
    placed, said, at, pause = [], Counter(), 0, 0.5
    for step in script:
        if not isinstance(step, str):
            pause = step
            continue
        sentence = sentences(step)[said[step] % len(sentences(step))]
        at += round(pause * RATE)
        placed.append((at, sentence, step))
        at, pause = at + len(sentence), gap
        said[step] += 1
    audio = noise(at / RATE + 0.5, 4e-4)
    turns = []
    for start, sentence, voice in placed:
        audio[start : start + len(sentence)] += sentence
        audible = start + np.flatnonzero(abs(sentence) > 0.02)
        turns.append((audible[0], audible[-1], voice))
    return Talk(audio, turns)


def noise(seconds, level=0.05, rate=RATE):
    return np.random.default_rng(0).normal(0, level, round(seconds * rate)).astype("f4")


def tone(seconds, hertz=440, rate=RATE):
    return (0.3 * np.sin(2 * np.pi * hertz * np.arange(round(seconds * rate)) / rate)).astype("f4")


def encoded(audio, rate, container, codec, *, options=None, codec_options=None, video_s=0):
    """Mono audio as the bytes of a file."""
    data = io.BytesIO()
    with av.open(data, "w", container, options=options) as file:
        stream = file.add_stream(codec, rate, codec_options, layout="mono")
        if video_s:
            video = file.add_stream("mpeg4", 1, width=32, height=32)
            for _ in range(video_s):
                file.mux(video.encode(av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), "u1"), "rgb24")))
            file.mux(video.encode(None))
        for start in range(0, len(audio), 4096):
            frame = av.AudioFrame.from_ndarray(audio[None, start : start + 4096], "flt", "mono")
            frame.sample_rate, frame.pts = rate, start
            file.mux(stream.encode(frame))
        file.mux(stream.encode(None))
    return data.getvalue()


@contextmanager
def decoded(path):
    with path.open("rb") as file, decode(file) as pcm:
        yield pcm


class Release:
    """One manifest of an area, checked as it is read."""

    def __init__(self, store, area="public", manifest="latest.json"):
        self.folder = Path(store) / area
        self.manifest = json.loads((self.folder / manifest).read_text())
        tables = (pq.read_table(self.folder / path) for path in self.manifest["metadata"])
        listed = [row for table in tables for row in table.to_pylist()]
        self.rows, self.files = {row["key"]: row for row in listed}, {}
        for shard in self.manifest["shards"]:
            data = (self.folder / shard["url"]).read_bytes()
            assert hashlib.sha256(data).hexdigest() == shard["sha256"]
            with tarfile.open(fileobj=io.BytesIO(data)) as tar:
                self.files |= {member.name: tar.extractfile(member).read() for member in tar}
        assert len(listed) == len(self.rows) == sum(shard["nsamples"] for shard in self.manifest["shards"])
        assert {name.partition(".")[0] for name in self.files} == self.rows.keys()
        self.credits = (self.folder / self.manifest["credits"]).read_text("utf-8")

    def column(self, name):
        return {row[name] for row in self.rows.values()}

    def audio(self, key):
        return soundfile.read(io.BytesIO(self.files[f"{key}.flac"]), dtype="int16")[0]


def everything_in(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}
