"""Measures what the voice disguise hides from a speaker verifier, and what it costs a recognizer.

Usage: python benchmarks/disguise.py SENTENCES

SENTENCES/index.tsv has `file`, `speaker` and `text`, in Italian. Every pair of sentences is a trial.
"""

import sys
from pathlib import Path

import numpy as np
from rapidfuzz.distance import Levenshtein
from released import index_of, samples_of, settings, voiceprint_network
from scipy.spatial.distance import cdist

from phone_ingest.audio.pcm import FULL_SCALE, to_int16
from phone_ingest.models.whisper import Whisper
from phone_ingest.models.whisper_files import SMALL, whisper_folder
from phone_ingest.privacy.treatment import Treatment
from phone_ingest.records import Brief
from phone_ingest.text.normalize import normalize


def equal_error_rate(enrolled, tried, speakers):
    is_trial = ~np.eye(len(speakers), dtype=bool)
    is_same = np.equal.outer(speakers, speakers)[is_trial][np.argsort(cdist(enrolled, tried, "cosine")[is_trial])]
    false_alarms, misses = np.cumsum(~is_same) / np.sum(~is_same), 1 - np.cumsum(is_same) / np.sum(is_same)
    return np.maximum(false_alarms, misses).min()


def word_error_rate(whisper, audio, texts):
    heard = (" ".join(whisper.transcribe(whisper.encode([sentence]), "it")[0]) for sentence in audio)
    pairs = [(normalize(text).split(), normalize(said).split()) for text, said in zip(texts, heard, strict=True)]
    # Whisper may repeat itself without end, which counts as every word wrong and no more.
    return sum(min(len(a), Levenshtein.distance(a, b)) for a, b in pairs) / sum(len(a) for a, _ in pairs)


def main(folder):
    rows, treatment = index_of(Path(folder)), Treatment(Brief(disguise=True), seed="0")
    plain = [samples_of(Path(folder, row["file"])) for row in rows]
    hidden = [np.float32(treatment.apply(to_int16(audio), n) / FULL_SCALE) for n, audio in enumerate(plain)]
    before, after = ([voiceprint_network()(sentence[None])[0] for sentence in audio] for audio in (plain, hidden))
    speakers = np.unique([row["speaker"] for row in rows], return_inverse=True)[1]
    attacks = {"no disguise": (before, before), "ignorant": (before, after), "lazy-informed": (after, after)}
    for name, prints in attacks.items():
        print(f"Equal error rate, {name}: {equal_error_rate(*prints, speakers):.1%}")
    whisper = Whisper(whisper_folder(SMALL, settings.models).path, "cpu", settings.cores)
    for name, audio in (("before", plain), ("after", hidden)):
        print(f"Word error rate {name}: {word_error_rate(whisper, audio, [row['text'] for row in rows]):.1%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
