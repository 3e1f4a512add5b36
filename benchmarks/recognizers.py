"""Packs folders of transcribed sentences as the test split of a release, and evaluates recognizers on it.

Usage: python -m benchmarks.recognizers OUT FOLDER... -- SYSTEM...

Each folder has an index.tsv with `file`, `speaker` and `text`. Its name becomes its clips' style.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.released import index_of
from phone_ingest.audio.quality import measure_quality, spectrogram
from phone_ingest.cli.app import app
from phone_ingest.timeline import Span, samples
from tests.material import decoded
from tests.reader.releases import Releases

LONGEST = samples(25)


def clips_in(folder):
    """As in a release, one speaker's sentences that follow each other are one clip."""
    clips = []
    for row in index_of(folder):
        with decoded(folder / row["file"]) as pcm:
            audio, text = pcm.read(Span(0, pcm.num_samples)), row["text"]
        if clips and clips[-1][0] == row["speaker"] and len(clips[-1][1]) + len(audio) <= LONGEST:
            _, audio_before, text_before = clips.pop()
            audio, text = np.concatenate([audio_before, audio]), f"{text_before} {text}"
        clips.append((row["speaker"], audio, text))
    return clips


divide = sys.argv.index("--")
(out, *folders), systems = sys.argv[1:divide], sys.argv[divide + 1 :]
with tempfile.TemporaryDirectory() as store:
    releases, made = Releases(store), []
    for folder in map(Path, folders):
        for speaker, audio, text in clips_in(folder):
            about = {"text": text, "speaker_id": speaker, "style": folder.name, "split": "test", "license": None}
            made.append(releases.clip(audio, **about, **measure_quality(audio, spectrogram(audio))._asdict()))
    releases.publish(made)
    app(["evaluate", *systems, "--url", releases.url, "--out", out])
