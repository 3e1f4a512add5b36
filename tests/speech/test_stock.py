import json

import pytest

from phone_ingest.errors import PhoneError
from phone_ingest.records import Turn
from phone_ingest.settings import Settings
from phone_ingest.speech.engine import prepare_engine
from phone_ingest.speech.stock import checked_turns
from tests.material import RATE, Release, talk


@pytest.fixture(scope="module")
def pipeline(tmp_path_factory):
    """pyannote's real diarization pipeline, with its real segmentation weights and an untrained embedder."""
    import importlib.util
    from pathlib import Path

    import lightning
    import numpy as np
    import pyannote.audio
    import torch
    from pyannote.audio.core.task import Problem, Resolution, Specifications
    from pyannote.audio.models.embedding import XVectorMFCC

    folder = tmp_path_factory.mktemp("pipeline")
    torch.manual_seed(0)
    embedder = XVectorMFCC()
    embedder.specifications = Specifications(Problem.REPRESENTATION, Resolution.CHUNK, 10.0)
    checkpoint = {"state_dict": embedder.state_dict(), "pytorch-lightning_version": lightning.__version__}
    embedder.on_save_checkpoint(checkpoint)
    torch.save(checkpoint, folder / "embedding.bin")
    (folder / "plda").mkdir()
    np.savez(folder / "plda/xvec_transform.npz", mean1=np.zeros(2), mean2=np.zeros(2), lda=np.eye(2))
    np.savez(folder / "plda/plda.npz", mu=np.zeros(2), tr=np.eye(2), psi=np.ones(2))
    senko = Path(importlib.util.find_spec("senko").origin).parent
    parts = {
        "segmentation": str(senko / "models/pyannote_segmentation_3.0/pytorch_model.bin"),
        "embedding": str(folder / "embedding.bin"),
        "plda": str(folder / "plda"),
        "clustering": "AgglomerativeClustering",
    }
    config = {
        "dependencies": {"pyannote.audio": pyannote.audio.__version__},
        "pipeline": {"name": "pyannote.audio.pipelines.SpeakerDiarization", "params": parts},
        "params": {
            "clustering": {"method": "centroid", "min_cluster_size": 1, "threshold": 0.7},
            "segmentation": {"min_duration_off": 0.0},
        },
    }
    (folder / "config.yaml").write_text(json.dumps(config))
    return str(folder)


def test_a_stock_pipeline_builds_a_release(build, pipeline, tmp_path):
    path = talk(["sara"] * 3).save(tmp_path / "in/reading.wav")
    summary = build(path, settings=Settings(diarizer="pyannote", pyannote_pipeline=pipeline))
    assert summary.hours_out > 0.8 * summary.hours_in
    assert None not in Release(tmp_path / "store").column("speaker_id")
    (result,) = (tmp_path / "store/private/results").rglob("*.json")
    assert json.loads(result.read_text())["recipe"]["engine"] == f"pyannote:{pipeline}"


def test_a_pipeline_that_cannot_be_loaded_stops_the_run_before_any_work(tmp_path):
    with pytest.raises(PhoneError, match="cannot load the pyannote pipeline"):
        prepare_engine(Settings(diarizer="pyannote", pyannote_pipeline=str(tmp_path)))


def test_a_stock_pipeline_is_not_used_where_voiceprints_are_forbidden():
    assert not prepare_engine(Settings(diarizer="pyannote", voiceprints=False)).is_stock


def test_a_turn_that_ends_just_after_the_audio_is_clamped():
    assert checked_turns([(1.44, 5.01, "B"), (5.0, 5.01, "A")], 5 * RATE) == [Turn(23_040, 5 * RATE, 0)]


def test_a_turn_that_ends_long_after_the_audio_is_refused():
    with pytest.raises(PhoneError, match="ends a turn at 8"):
        checked_turns([(1, 8, "A")], 5 * RATE)
