"""Any number of hours of talk from a few sentences, each said anew every time so that none is a duplicate."""

import random
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from itertools import groupby
from pathlib import Path

import numpy as np
import soxr
from released import index_of, samples_of

sys.path.insert(0, str(Path(__file__).parents[1]))
from phone_ingest.timeline import RATE
from tests.material import encoded

FORMATS = {
    "mp3": (44_100, "mp3", "libmp3lame", {"b": "64k", "compression_level": "9"}),
    "opus": (48_000, "ogg", "libopus", {"b": "48k", "compression_level": "0"}),
}
PACE, WAVER, WAVER_S = 0.06, 0.08, 0.3
LONGEST_TURN = 4  # sentences


def write_talks(sentences, folder, count, seconds, suffix):
    """Returns each file with its text."""
    folder.mkdir(parents=True)
    paths = [folder / f"{number}.{suffix}" for number in range(count)]
    with ProcessPoolExecutor() as pool:
        return dict(zip(paths, pool.map(partial(_write, sentences, seconds), paths), strict=True))


def _write(sentences, seconds, path):
    rate, container, codec, options = FORMATS[path.suffix[1:]]
    audio, text = talk(sentences, seconds, rate, random.Random(f"{seconds} {path.name}"))
    path.write_bytes(encoded(audio, rate, container, codec, codec_options=options))
    return text


def talk(sentences, seconds, rate, draws):
    """No sentence comes again until all have been said."""
    voices, parts, texts, length = _voices(sentences, rate), [], [], 0
    rooms = [(1 + draws.uniform(-PACE, PACE), round(draws.uniform(0.001, 0.008) * rate)) for _ in voices]
    while length < seconds * rate:
        turns = []
        for said, room in zip(voices, rooms, strict=True):
            said = draws.sample(said, len(said))
            turns += [(said[at : at + LONGEST_TURN], room) for at in range(0, len(said), LONGEST_TURN)]
        for (audio, text), room in ((one, room) for turn, room in draws.sample(turns, len(turns)) for one in turn):
            if length < seconds * rate:
                parts.append(np.pad(_retold(audio, *room, rate, draws), (0, round(draws.uniform(0.1, 0.6) * rate))))
                texts.append(text)
                length += len(parts[-1])
    return np.concatenate(parts), "\n".join(texts)


def _retold(audio, pace, echo, rate, draws):
    step, parts, at = round(WAVER_S * rate), [], 0.0
    while at + 2 * step < len(audio):
        speed = pace + draws.uniform(-WAVER, WAVER)
        parts.append(audio[(at + np.arange(step) * speed).astype(np.intp)])
        at += step * speed
    audio = np.concatenate([*parts, audio[int(at) :]])
    audio[echo:] += draws.choice((-0.5, 0.5)) * audio[:-echo]
    return audio * 0.6


@cache
def _voices(sentences, rate):
    rows = sorted(index_of(sentences), key=lambda row: row["speaker"])
    return [
        [(soxr.resample(samples_of(sentences / row["file"]), RATE, rate), row["text"]) for row in own]
        for _, own in groupby(rows, lambda row: row["speaker"])
    ]
