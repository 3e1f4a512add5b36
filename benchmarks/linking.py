"""Measures how well voiceprints link a speaker across recordings, as the splits need them to.

Usage: python benchmarks/linking.py NOISE SENTENCES...

Each SENTENCES/index.tsv has `file` and `speaker`. Half of a speaker's sentences make one recording. The other half
make another, with noise at 15 dB and as 16 kbps Opus.
"""

import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
from released import index_of, samples_of, settings

sys.path.insert(0, str(Path(__file__).parents[1]))
from phone_ingest.speech.engine import prepare_engine
from phone_ingest.timeline import RATE
from tests.material import decoded, encoded


def main_voice(engine, audio, *form, **options):
    with tempfile.NamedTemporaryFile(buffering=0) as file:
        file.write(encoded(audio, RATE, *form, **options))
        with decoded(Path(file.name)) as pcm:
            prints = engine.diarize(pcm, settings.cores).speakers
    return prints and prints[prints.seconds.argmax(keepdims=True)]


def main(noise, *folders):
    engine, noise, said, found = prepare_engine(settings), samples_of(Path(noise)), defaultdict(list), []
    for folder in map(Path, folders):
        for row in index_of(folder):
            said[folder, row["speaker"]].append(samples_of(folder / row["file"]))
    for speaker, sentences in enumerate(said.values()):
        found.append((speaker, main_voice(engine, np.concatenate(sentences[::2]), "wav", "pcm_s16le")))
        if sentences[1:]:
            audio = np.concatenate(sentences[1::2])
            audio += np.resize(noise, len(audio)) * audio.std() / noise.std() * 10 ** (-15 / 20)
            found.append((speaker, main_voice(engine, audio, "ogg", "libopus", codec_options={"b": "16000"})))
    speakers, prints = zip(*((speaker, prints) for speaker, prints in found if prints), strict=True)
    pooled, pairs = sum(prints[1:], prints[0]), np.triu_indices(len(speakers), 1)
    likeness, is_same = pooled.likeness(pooled)[pairs], np.equal.outer(speakers, speakers)[pairs]
    for least in (0.5, 0.55, 0.6, 0.65, 0.7, 0.75):
        linked, joined = (likeness[is_same] >= least).sum(), (likeness[~is_same] >= least).sum()
        print(f"at {least}: {linked} of {is_same.sum()} linked, and {joined} of {(~is_same).sum():,} wrongly")


if __name__ == "__main__":
    main(*sys.argv[1:])
