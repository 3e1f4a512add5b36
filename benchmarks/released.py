"""What the accuracy benchmarks share: their sentences, a build with one protection, and its audio and lineage."""

import csv
import io
from collections import defaultdict
from functools import cache
from pathlib import Path

import soundfile

from phone_ingest.audio.decode import decode
from phone_ingest.models.networks import load_networks, segmentation_file, voiceprint_file
from phone_ingest.pipeline.build import build
from phone_ingest.pipeline.maintaining.audit import lineage
from phone_ingest.records import Description, Protection, Rights
from phone_ingest.settings import Settings
from phone_ingest.store.store import Store
from phone_ingest.timeline import Span

settings = Settings(device="cpu", find_duplicates=False)


def built(audio: Path, store: Path, protection: Protection) -> Store:
    build(audio, str(store), Rights(protection=protection), Description(), settings)
    return Store(str(store))


def spans_by_origin(store: Store) -> dict[str, list[tuple[float, float]]]:
    spans = defaultdict(list)
    for row in lineage(store).to_pylist():
        spans[row["origin"]].append((row["start_s"], row["end_s"]))
    return spans


def clips(store: Store):
    """Each clip's recording, the clip, and its audio as it goes into samples."""
    for analysis in store.catalogue.analyses.read():
        for clip in analysis.clips:
            flac = store.objects.read(analysis.bundle, clip.offset, clip.size)
            yield analysis, clip, soundfile.read(io.BytesIO(flac), dtype="float32")[0]


def index_of(folder: Path) -> list[dict[str, str]]:
    with (folder / "index.tsv").open(encoding="utf-8") as index:
        return list(csv.DictReader(index, delimiter="\t", quoting=csv.QUOTE_NONE))


def samples_of(path: Path):
    with path.open("rb") as file, decode(file) as pcm:
        return pcm.levelled([Span(0, pcm.num_samples)])[0]


@cache
def voiceprint_network():
    files = segmentation_file(settings.models), voiceprint_file(settings.models)
    return load_networks("cpu", *(file.path for file in files)).voiceprints
