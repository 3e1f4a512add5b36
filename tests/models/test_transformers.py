from itertools import combinations_with_replacement, product

import numpy as np
import pytest
from rapidfuzz import fuzz

from phone_ingest.models.tagger import Tagger, tagger_folder
from phone_ingest.models.whisper import Whisper
from phone_ingest.models.whisper_files import TINY, whisper_folder
from phone_ingest.settings import Settings
from tests.material import RATE, lines, sentences


@pytest.fixture(scope="module")
def heard(card):
    """A short window and a long one, on the CPU and on the card, with their texts and lengths."""
    windows = [sentences("sara")[0], np.concatenate(sentences("nicola")[:3])]
    texts = [lines("sara")[0].split(), " ".join(lines("nicola")[:3]).split()]
    models = [Whisper(whisper_folder(TINY, None).path, device, 1) for device in ("cpu", card)]
    return [(model, model.encode(windows)) for model in models], texts, [len(window) for window in windows]


def test_both_devices_name_the_same_languages(heard):
    on_cpu, on_card = (model.languages(encoded) for model, encoded in heard[0])
    assert on_card[0]["it"] > 0.9
    assert on_card == [pytest.approx(shares, abs=0.03) for shares in on_cpu]


def test_both_devices_write_the_same_words(heard):
    on_cpu, on_card = (model.transcribe(encoded, "it") for model, encoded in heard[0])
    for theirs, ours in zip(on_cpu, on_card, strict=True):
        assert fuzz.ratio(" ".join(theirs), " ".join(ours)) > 95


def test_both_devices_time_and_score_a_text_alike(heard):
    models, texts, lengths = heard
    on_cpu, on_card = (
        np.array(
            [(w.start, w.end, sum(w.log_probabilities)) for row in model.score(x, "it", texts, lengths) for w in row]
        )
        for model, x in models
    )
    assert len(on_card) == sum(map(len, texts))
    assert (abs(on_cpu - on_card)[:, :2] <= 0.04 * RATE).mean() > 0.95
    assert abs(on_cpu - on_card)[:, 2].mean() < 0.2  # only the CPU rounds the activations too


def test_both_devices_find_the_same_names(card):
    folder = tagger_folder(Settings().tagger, None).path
    said = [["Ieri", "ho", "visto", "Ilaria", "Bertolaso", "a", "Milano", "."], ["Ciao", "Marco"]]
    on_cpu, on_card = (np.concatenate(Tagger(folder, device, 1)(said)) for device in ("cpu", card))
    assert on_card[4, 0] > 0.9
    np.testing.assert_allclose(on_card, on_cpu, atol=0.15)


def test_warping_finds_the_best_of_all_paths():
    import torch

    from phone_ingest.models.warping import first_frames

    def by_trying_all(matrix):
        tokens, frames = matrix.shape

        def gain(firsts):
            leavings = product(*[{max(first, after - 1), after} for first, after in pairs(firsts)], [frames - 1])
            return max(sum(matrix[n, firsts[n] : last + 1].sum() for n, last in enumerate(lasts)) for lasts in leavings)

        def pairs(firsts):
            return [(firsts[n], firsts[n + 1]) for n in range(tokens - 1)]

        return max(([0, *rest] for rest in combinations_with_replacement(range(frames), tokens - 1)), key=gain)

    matrices = [np.random.default_rng(0).normal(size=shape) for shape in ((4, 9), (2, 6), (5, 3), (1, 4), (3, 1))]
    assert first_frames([torch.tensor(matrix) for matrix in matrices]) == list(map(by_trying_all, matrices))
