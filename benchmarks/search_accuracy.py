"""Measures search over a folder of sentences, taken as untranscribed.

Usage: python benchmarks/search_accuracy.py FOLDER TERMS WORK

FOLDER has an index.tsv with `file` and `text`, and TERMS a query on each line. The sentences are joined into one
recording, with a second between them, since Whisper pays for 30 s however short a file is. WORK keeps the store.
"""

import sys
from pathlib import Path

import numpy as np
import soundfile
from measuring import output_of
from released import index_of, samples_of

from phone_ingest.timeline import RATE

folder, terms, work = (Path(argument).absolute() for argument in sys.argv[1:])
work.mkdir(parents=True, exist_ok=True)
if not (audio := work / "joined.wav").exists():
    with (
        (work / "reference.tsv").open("w", encoding="utf-8") as reference,
        soundfile.SoundFile(audio, "w", RATE, 1) as joined,
    ):
        print("file", "start_s", "end_s", "text", sep="\t", file=reference)
        for row in index_of(folder):
            start = joined.frames / RATE
            joined.write(np.pad(samples_of(folder / row["file"]), RATE // 2).clip(-1, 1))
            print(audio.name, start, joined.frames / RATE, row["text"], sep="\t", file=reference)

store = "--store", work / "store"
print(output_of("build", audio, "--language", "any", *store))
print(output_of("search", "--index", "--terms", terms, "--reference", work / "reference.tsv", *store))
