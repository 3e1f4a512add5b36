"""Measures search over a folder of sentences, taken as untranscribed.

Usage: python benchmarks/search_accuracy.py FOLDER TERMS WORK

FOLDER has an index.tsv with `file` and `text`, and TERMS a query on each line. The sentences are joined into one
recording, with a second between them, since Whisper pays for 30 s however short a file is. WORK keeps the store.
"""

import csv
import subprocess
import sys
from pathlib import Path

import numpy as np
import soundfile

from phone_ingest.audio.decode import decode
from phone_ingest.timeline import RATE, Span

folder, terms, work = (Path(argument).absolute() for argument in sys.argv[1:])
work.mkdir(parents=True, exist_ok=True)
if not (audio := work / "joined.wav").exists():
    with (
        (folder / "index.tsv").open(encoding="utf-8") as index,
        (work / "reference.tsv").open("w", encoding="utf-8") as reference,
        soundfile.SoundFile(audio, "w", RATE, 1) as joined,
    ):
        print("file", "start_s", "end_s", "text", sep="\t", file=reference)
        for row in csv.DictReader(index, delimiter="\t", quoting=csv.QUOTE_NONE):
            with (folder / row["file"]).open("rb") as file, decode(file) as pcm:
                start = joined.frames / RATE
                joined.write(np.pad(pcm.levelled([Span(0, pcm.num_samples)])[0], RATE // 2).clip(-1, 1))
            print(audio.name, start, joined.frames / RATE, row["text"], sep="\t", file=reference)

program, store = Path(sys.executable).with_name("phone-ingest"), ["--store", work / "store"]
subprocess.run([program, "build", audio, "--language", "any", *store], check=True)
subprocess.run(
    [program, "search", "--index", "--terms", terms, "--reference", work / "reference.tsv", *store], check=True
)
