import tracemalloc

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from phone_ingest.speech.clustering import NOISE_SECONDS, Prints, find_speakers


def prints_of(truth, seed=0):
    """As CAM++ gives them: voices share a little, and short prints are noisy."""
    random = np.random.default_rng(seed)
    voices = 0.5 * random.normal(size=192) + 0.87 * random.normal(size=(truth.max() + 1, 192))
    seconds = random.choice([0.75, 1.25, 2], len(truth)).astype("f4")
    blur = random.normal(size=(len(truth), 192)) * np.sqrt(NOISE_SECONDS / seconds)[:, None]
    return Prints.of((voices[truth] + blur).astype("f4"), seconds)


@settings(max_examples=30)
@given(st.lists(st.integers(3, 60), min_size=1, max_size=12), st.integers(0, 999))
def test_each_speaker_is_found_once_however_much_they_speak(counts, seed):
    truth = np.repeat(np.arange(len(counts)), counts)
    prints = prints_of(truth, seed)
    labels = find_speakers(prints).nearest_to(prints)
    assert len(set(labels)) == len(set(zip(truth, labels, strict=True))) == len(counts)


def test_a_day_of_many_speakers_needs_little_memory_and_keeps_their_labels():
    truth = np.r_[np.arange(20_000) // 250, np.zeros(50, int)]
    prints = prints_of(truth)
    tracemalloc.start()
    labels = find_speakers(prints).nearest_to(prints)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(set(labels)) == len(set(zip(truth, labels, strict=True))) == 80
    assert peak < 20e6
