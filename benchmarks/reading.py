"""Decoded audio hours a second from an S3 server: the reader, `datasets` streaming and Lhotse Shar.

Usage: python -m benchmarks.reading AUDIO_FOLDER [HOURS]

It starts SeaweedFS (`weed`) on loopback, and packs clips of 2 to 16 s cut from the folder's recordings. All three
read in this process, held to one core, and take turns. The other two read over plain HTTP, which spares them
the signing and the S3 client that the reader pays for.
"""

import json
import os
import statistics
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

import boto3
import datasets
import lhotse
import numpy as np
from lhotse.serialization import CompositeIOBackend, IOBackend, get_default_io_backend
from lhotse.shar import SharWriter

import phone_ingest
from phone_ingest.audio.decode import decode
from phone_ingest.timeline import RATE, Span
from tests.conftest import s3_server  # its import also keeps every S3 client away from real accounts
from tests.reader.releases import Releases

SHARDS, ROUNDS = 4, 5
AUDIO = {".flac", ".mp3", ".ogg", ".opus", ".wav"}


class PlainHttp(IOBackend):
    def open(self, identifier, mode):
        return urllib.request.urlopen(identifier)

    def is_applicable(self, identifier):
        return self.handles_special_case(identifier)

    def handles_special_case(self, identifier):
        return str(identifier).startswith("http://")


class Folders:
    def __init__(self, root):
        self.mktemp = lambda name: Path(tempfile.mkdtemp(prefix=name, dir=root))


def speech_in(folder):
    for path in sorted(path for path in folder.rglob("*") if path.suffix in AUDIO):
        with path.open("rb") as file, decode(file) as pcm:
            yield pcm.read(Span(0, pcm.num_samples))


def publish(releases, speech, hours):
    random = np.random.default_rng(0)
    lengths = random.integers(2 * RATE, 16 * RATE, (SHARDS, round(hours * 3600 / 9 / SHARDS)))
    starts = random.integers(len(speech) - 16 * RATE, size=lengths.shape)
    groups = [
        [releases.clip(speech[start : start + length]) for start, length in zip(*shard, strict=True)]
        for shard in zip(starts, lengths, strict=True)
    ]
    return releases.publish(*groups), groups


def write_shar(groups, folder):
    with SharWriter(folder, fields={"recording": "flac"}, shard_size=len(groups[0])) as writer:
        for sample, flac in (clip for group in groups for clip in group):
            writer.write(lhotse.Recording.from_bytes(flac, sample.key).to_cut())


def measure(readers, expected):
    rates = {name: [] for name in readers}
    for _ in range(1 + ROUNDS):
        for name, read in readers.items():
            began, cpu = time.perf_counter(), time.process_time()
            assert sum(audio.shape[-1] for audio in read()) == expected, name
            spent = time.perf_counter() - began, time.process_time() - cpu
            rates[name].append([expected / RATE / 3600 / seconds for seconds in spent])
    for name, (_warm_up, *rounds) in rates.items():
        wall, cpu = zip(*rounds, strict=True)
        print(
            f"{name:20} {statistics.median(wall):.2f} h/s ({min(wall):.2f} to {max(wall):.2f}), "
            f"{statistics.median(cpu):.2f} h for each CPU second"
        )


def compare(endpoint, scratch, audio, hours):
    os.environ["AWS_ENDPOINT_URL"] = endpoint
    anyone_reads = {"Effect": "Allow", "Principal": "*", "Action": "s3:GetObject", "Resource": "arn:aws:s3:::corpus/*"}
    policy = json.dumps({"Version": "2012-10-17", "Statement": [anyone_reads]})
    boto3.client("s3").put_bucket_policy(Bucket="corpus", Policy=policy)
    releases, web = Releases("s3://corpus/bench"), f"{endpoint}/corpus/bench"
    manifest, groups = publish(releases, np.concatenate(list(speech_in(audio))), hours)
    write_shar(groups, shar := scratch.mktemp("shar"))
    for tar in shar.glob("*.tar"):
        releases.shelf.objects.write(f"shar/{tar.name}", tar.read_bytes())
    fields = {
        "cuts": sorted(map(str, shar.glob("cuts.*"))),
        "recording": [f"{web}/shar/{tar.name}" for tar in sorted(shar.glob("*.tar"))],
    }
    lhotse.set_current_io_backend(CompositeIOBackend([PlainHttp(), get_default_io_backend()]))
    shards = [f"{web}/public/{shard.url}" for shard in manifest.shards]

    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    ours = phone_ingest.load(releases.url)
    theirs = datasets.load_dataset("webdataset", data_files=shards, split="train", streaming=True)
    cuts = lhotse.CutSet.from_shar(fields=fields)
    print(f"{manifest.hours:.1f} h in {manifest.nsamples} clips, {sum(s.size for s in manifest.shards) / 1e6:.0f} MB")
    readers = {
        "phone_ingest.load": lambda: (sample["audio"] for sample in ours),
        f"datasets {datasets.__version__}": lambda: (sample["flac"].get_all_samples().data for sample in theirs),
        f"lhotse {lhotse.__version__}": lambda: (cut.load_audio() for cut in cuts),
    }
    measure(readers, sum(sample.num_samples for group in groups for sample, _ in group))


if __name__ == "__main__":
    datasets.config.HF_UPDATE_DOWNLOAD_COUNTS = False
    with tempfile.TemporaryDirectory() as root:
        for endpoint in s3_server.__wrapped__(Folders(root)):
            compare(endpoint, Folders(root), Path(sys.argv[1]), float(sys.argv[2]) if sys.argv[2:] else 3)
