"""Times whole `phone-ingest search` commands over generated transcripts.

Usage: python benchmarks/search_speed.py STORE [HOURS]

STORE is filled unless it is there. Words are drawn by their frequency in Italian, 150 a minute, into recordings
of 15 minutes. Each of them has a different text, and a name is put into one.
"""

import sys
import time
from pathlib import Path

import numpy as np
from measuring import CORES, ours, output_of
from spellchecker import SpellChecker

from phone_ingest.pipeline.finding.indexing import index
from phone_ingest.records import (
    Analysis,
    Brief,
    Clip,
    Description,
    Passage,
    Quality,
    Recipe,
    Recording,
    Rights,
    Text,
    digest,
)
from phone_ingest.store.store import Store
from phone_ingest.timeline import RATE

CLIPS, WORDS, LENGTH, NIGHT = 75, 30, 12 * RATE, 200
QUERIES = "che", "casa", "Pellizzari", "Pelisari", "Bianchi", "Xilofonetti", "il giardiniere ha piantato dodici alberi"

folder, hours = Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 1000
counts, draws = SpellChecker("it").word_frequency.dictionary, np.random.default_rng(0)
vocabulary, shares = np.array(list(counts), object), np.cumsum(list(counts.values())) / sum(counts.values())


def generated(number):
    content, origin = digest(number) * 2, f"https://example.org/{number}"
    words = vocabulary[np.searchsorted(shares, draws.random((CLIPS, WORDS)))]
    words[0, 9] = "Pellizzari" if number == 7 else words[0, 9]
    passages = (Passage(text=" ".join(some).capitalize(), origin="transcript") for some in words)
    sound = Quality(30, -23, 0, 8000)
    clips = [Clip(n * LENGTH, (n + 1) * LENGTH, 0, 0, 0, sound, passage, LENGTH) for n, passage in enumerate(passages)]
    brief = Brief(texts=[Text(kind="transcript", suffix=".txt", origin=origin, content=content)])
    recipe = Recipe(engine="", models=(), voiceprints="used", segmentation="clips", ipu_pause_s=0.2, brief=brief)
    place = {"id": digest(origin), "source": "folder", "kind": "folder", "origin": origin, "stamp": ""}
    about = {"rights": Rights(license="CC0-1.0", creator="Nobody"), "description": Description(), "texts": brief.texts}
    return (
        Recording(**place, **about, content=content, expected_samples=CLIPS * LENGTH),
        Analysis(content=content, recipe=recipe, num_samples=CLIPS * LENGTH, bundle=content, clips=clips),
    )


if not folder.exists():
    store = Store(str(folder), create=True)
    for first in range(0, hours, NIGHT):
        recordings, analyses = zip(*map(generated, range(4 * first, 4 * min(hours, first + NIGHT))), strict=True)
        store.catalogue.recordings.put(recordings)
        store.catalogue.analyses.put(analyses)
        began = time.perf_counter()
        index(store)
        print(
            f"Indexed {len(analyses) / 4:.0f} h, on top of {first}, in {time.perf_counter() - began:.1f} s", flush=True
        )

for query in QUERIES:
    command = "search", query, "--store", folder
    seconds = np.median([ours(len(CORES), *command) for _ in range(3)])
    print(f"{seconds:.2f} s  {output_of(*command).splitlines()[0]}", flush=True)
