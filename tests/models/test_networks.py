import hashlib
import os
from dataclasses import replace

import numpy as np
import onnx
import pytest

from phone_ingest.errors import ModelUnavailable, PhoneError
from phone_ingest.models import device, files
from phone_ingest.models.campplus import rebuild_checked
from phone_ingest.models.networks import load_networks
from phone_ingest.models.on_cpu import CpuNetwork
from phone_ingest.speech.diarizer import Diarizer
from tests.material import RATE, decoded, sentences, talk


def cosine(a, b):
    return a @ b / np.linalg.norm(a) / np.linalg.norm(b)


@pytest.fixture(scope="module")
def published(engine):
    return files.locate(files.CAMPPLUS, engine.settings.models).path


@pytest.fixture(scope="module")
def on_torch(engine, card):
    return load_networks(card, engine.segmentation_model.path, engine.voiceprint_model.path)


@pytest.mark.parametrize("seconds", [0.5, 1.25, 2])
def test_the_lean_graph_gives_the_published_voiceprints_of_kaldi_s_features(engine, published, seconds):
    import torch
    from torchaudio.compliance import kaldi

    audio = sentences("emma")[0][None, : round(seconds * RATE)]
    banks = kaldi.fbank(torch.from_numpy(audio), num_mel_bins=80).numpy()
    theirs = CpuNetwork(published)((banks - banks.mean(0))[None])[0]
    assert cosine(CpuNetwork(engine.voiceprint_model.path)(audio)[0], theirs) > 0.9995


def test_another_network_under_the_name_of_campplus_is_refused(engine, published, tmp_path):
    changed = onnx.load(published)
    next(node for node in changed.graph.node if node.op_type == "Relu").op_type = "Tanh"
    onnx.save(changed, tmp_path / "changed.onnx")
    for path in (engine.segmentation_model.path, tmp_path / "changed.onnx"):
        with pytest.raises(PhoneError, match=r"is not the CAM\+\+ model"):
            rebuild_checked(path)


def test_pytorch_computes_what_onnx_runtime_does(engine, on_torch):
    audio = talk(["sara", -1.0, "nicola", "emma", "sara", "michael", "emma"]).audio[: 20 * RATE].reshape(2, -1)
    expected = CpuNetwork(engine.segmentation_model.path)(audio)
    # Only the CPU rounds the activations too.
    assert abs(np.exp(on_torch.segmentation(audio)) - np.exp(expected)).mean() < 0.01
    slack = 0.01 if device.choose_device("auto") == "cpu" else 0.3  # a GPU works in half precision
    probes = audio[:, RATE : 2 * RATE].copy()
    np.testing.assert_allclose(
        on_torch.voiceprints(probes), CpuNetwork(engine.voiceprint_model.path)(probes), atol=slack
    )


def test_both_devices_find_the_same_turns(engine, on_torch, tmp_path):
    on_cpu = load_networks("cpu", engine.segmentation_model.path, engine.voiceprint_model.path)
    with decoded(talk(["sara", "nicola", "emma"] * 3).save(tmp_path / "talk.wav")) as pcm:
        labels = np.full((2, pcm.num_samples), -1)
        for row, networks in zip(labels, (on_cpu, on_torch), strict=True):
            for start, end, voice in Diarizer(networks)(pcm).turns:
                row[start:end] = voice
    assert (labels[0] == labels[1]).mean() > 0.98


@pytest.mark.parametrize("has_driver", [False, True])
def test_asking_for_cuda_fails_where_it_is_unusable_and_auto_takes_the_cpu(monkeypatch, has_driver):
    import torch

    if torch.cuda.is_available():
        pytest.skip("CUDA is usable here")
    monkeypatch.setattr(device, "_has_driver", lambda: has_driver)
    with pytest.raises(PhoneError, match="PyTorch cannot use CUDA" if has_driver else "no NVIDIA driver"):
        device.choose_device("cuda")
    assert device.choose_device("auto") == "cpu"


def test_the_models_folder_comes_before_the_hub(tmp_path):
    copy = files.SEGMENTATION.within(tmp_path)
    copy.parent.mkdir(parents=True)
    copy.write_bytes(b"mine")
    assert files.locate(files.SEGMENTATION, tmp_path) == files.ModelFile(copy, hashlib.sha256(b"mine").hexdigest())


def test_a_download_must_match_its_pin():
    with pytest.raises(PhoneError, match="pinned checksum"):
        files.locate(replace(files.SEGMENTATION, sha256="0" * 64), None)


def test_a_model_that_cannot_be_had_says_where_to_put_it(monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(ModelUnavailable, match=r"PHONE_INGEST_MODELS/onnx-community/.*/absent.onnx"):
        files.locate(replace(files.SEGMENTATION, name="absent.onnx"), None)


def test_pyannote_sends_no_telemetry():
    from pyannote.audio.telemetry.metrics import is_metrics_enabled

    assert not is_metrics_enabled()
    assert os.environ["HF_HUB_DISABLE_TELEMETRY"] == os.environ["ORT_DISABLE_TELEMETRY"] == "1"
