"""Packs folders of transcribed clips as the test split of a release, and evaluates recognizers on it.

Usage: python -m benchmarks.recognizers OUT FOLDER... -- SYSTEM...

Each folder has an index.tsv with `file`, `speaker` and `text`. Its name becomes its clips' style.
"""

import csv
import sys
import tempfile
from pathlib import Path

from phone_ingest.audio.quality import measure_quality, spectrogram
from phone_ingest.cli.app import app
from phone_ingest.text.normalize import normalize
from phone_ingest.timeline import Span
from tests.material import decoded
from tests.reader.releases import Releases

divide = sys.argv.index("--")
(out, *folders), systems = sys.argv[1:divide], sys.argv[divide + 1 :]
with tempfile.TemporaryDirectory() as store:
    releases, clips = Releases(store), []
    for folder in map(Path, folders):
        index = (folder / "index.tsv").read_text("utf-8").splitlines()
        for row in csv.DictReader(index, delimiter="\t", quoting=csv.QUOTE_NONE):
            with decoded(folder / row["file"]) as pcm:
                audio = pcm.read(Span(0, pcm.num_samples))
            said = {"text": row["text"], "normalized": normalize(row["text"]), "speaker_id": row["speaker"]}
            sound = measure_quality(audio, spectrogram(audio))._asdict()
            key = Path(row["file"]).stem
            clips.append(releases.clip(audio, key=key, split="test", style=folder.name, license=None, **said, **sound))
    releases.publish(clips)
    app(["evaluate", *systems, "--url", releases.url, "--out", out])
