"""The networks as the CPU runs them, against the files that they were rewritten from."""

import numpy as np
import pytest

from phone_ingest.models.on_cpu import CpuNetwork, cpu_networks
from phone_ingest.models.sincnet import with_fast_filters
from tests.material import RATE, noise, sentences, talk


@pytest.fixture(scope="module")
def networks(engine):
    return cpu_networks(engine.segmentation_model.path, engine.voiceprint_model.path)


def probes(seconds):
    return np.stack(
        [sentences(voice)[1][: round(seconds * RATE)] for voice in ("sara", "nicola", "michael", "english")]
    )


@pytest.mark.parametrize("seconds", [0.5, 1.25, 2])
@pytest.mark.parametrize(
    "spoil",
    [lambda x: x, lambda x: x + noise(x.shape[1] / RATE, 0.02), lambda x: x * (np.arange(x.shape[1]) > x.shape[1] / 5)],
    ids=["clean", "noisy", "digital silence"],
)
def test_eight_bits_keep_a_voiceprint_s_direction(engine, networks, seconds, spoil):
    audio = spoil(probes(seconds))
    ours, true = networks.voiceprints(audio), CpuNetwork(engine.voiceprint_model.path)(audio)
    assert ((ours * true).sum(1) / np.linalg.norm(ours, axis=1) / np.linalg.norm(true, axis=1)).min() > 0.95


def test_a_voiceprint_does_not_depend_on_its_batch(networks):
    np.testing.assert_allclose(networks.voiceprints(probes(1)[:1]), networks.voiceprints(probes(1))[:1], atol=1e-3)


@pytest.mark.parametrize("seconds", [10, 3.1])
def test_the_fast_filters_give_the_published_activity(engine, networks, seconds):
    audio = talk(["sara", -1.0, "nicola", "emma"]).audio[None, : round(seconds * RATE)]
    ours, published = networks.segmentation(audio), CpuNetwork(engine.segmentation_model.path)(audio)
    assert ours.shape == published.shape
    assert abs(np.exp(ours) - np.exp(published)).mean() < 0.01


def test_an_export_without_the_known_filters_is_left_as_it_is(engine):
    assert with_fast_filters(engine.voiceprint_model.path) == engine.voiceprint_model.path.read_bytes()
