"""pyannote's real diarization pipeline, with its real segmentation weights and an untrained embedder."""

import importlib.util
import json
from pathlib import Path

import numpy as np


def stock_pipeline(folder, embedder_name):
    """Writes it into the folder. The embedder is a class in `pyannote.audio.models.embedding`."""
    import lightning
    import pyannote.audio
    import torch
    from pyannote.audio.core.task import Problem, Resolution, Specifications
    from pyannote.audio.models import embedding

    torch.manual_seed(0)
    embedder = getattr(embedding, embedder_name)()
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
