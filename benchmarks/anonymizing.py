"""Counts the planted personal items that stay audible, in clean audio and under noise.

Usage: python benchmarks/anonymizing.py SENTENCES NOISE [SNR_DB...]

SENTENCES/index.tsv has `file`, `sensitive` (the item that ends the sentence, if any) and `sensitive_s`, its length.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import soundfile
from released import built, index_of, samples_of, spans_by_origin

from phone_ingest.records import Protection
from phone_ingest.timeline import RATE

PAUSE = np.zeros(round(0.7 * RATE), np.float32)
AUDIBLE_S = 0.05


def interview(folder):
    """The sentences in one recording, with the spans of the items and of the harmless sentences."""
    audio, items, harmless = PAUSE, {}, []
    for row in index_of(folder):
        sentence = samples_of(folder / row["file"])
        start, end = (len(audio) + np.flatnonzero(abs(sentence) > 0.02 * abs(sentence).max())[[0, -1]]) / RATE
        if row["sensitive"]:
            items[row["sensitive"]] = end - float(row["sensitive_s"]), end - 0.1
        else:
            harmless.append((start, end))
        audio = np.concatenate([audio, sentence, PAUSE])
    return audio, items, harmless


def shared(spans, start, end):
    return sum(max(0, min(end, last) - max(start, first)) for first, last in spans)


def main(sentences, noise, *ratios):
    audio, items, harmless = interview(Path(sentences))
    noise = np.resize(samples_of(Path(noise)), len(audio))
    for snr_db in map(float, ratios or ("inf", 15, 5)):
        noisy = audio + noise * audio[abs(audio) > 0].std() / noise.std() * 10 ** (-snr_db / 20)
        with tempfile.TemporaryDirectory() as scratch:
            soundfile.write(path := Path(scratch, "interview.flac"), noisy / max(1, abs(noisy).max()), RATE)
            began = time.perf_counter()
            spans = spans_by_origin(built(path, Path(scratch, "store"), Protection.ANONYMIZE))[str(path)]
        cost = (time.perf_counter() - began) * 3600 * RATE / len(audio)
        audible = [item for item, span in items.items() if shared(spans, *span) > AUDIBLE_S]
        kept = sum(shared(spans, *span) for span in harmless) / sum(end - start for start, end in harmless)
        print(f"SNR {snr_db} dB: {len(audible)} of {len(items)} items audible {audible}")
        print(f"  {kept:.0%} of harmless speech kept; {cost:.0f} s for an hour")


if __name__ == "__main__":
    main(*sys.argv[1:])
