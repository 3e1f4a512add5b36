"""The two networks of diarization, behind one interface for every device."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
import platformdirs

from phone_ingest.models.card import Card
from phone_ingest.models.device import Device, card_of
from phone_ingest.models.files import CAMPPLUS, SEGMENTATION, ModelFile, locate
from phone_ingest.models.keeper import Model
from phone_ingest.timeline import Floats

LEAN_GRAPH = 1  # raise it when `campplus.rebuild` changes, to outdate cached graphs


class Network(Protocol):
    """From a batch of audio, one row each, to a batch of results."""

    batch_size: int

    def __call__(self, batch: Floats, /) -> Floats: ...


@dataclass(frozen=True)
class Networks:
    segmentation: Network
    voiceprints: Network | None


def segmentation_file(folder: Path | None) -> ModelFile:
    return locate(SEGMENTATION, folder)


def voiceprint_file(folder: Path | None) -> ModelFile:
    """CAM++ in its lean form, which is made once and cached."""
    published = locate(CAMPPLUS, folder)
    lean = platformdirs.user_cache_path("phone-ingest") / f"campplus-{published.sha256[:16]}-{LEAN_GRAPH}.onnx"
    if not lean.exists():
        from phone_ingest.models.campplus import rebuild_checked

        lean.parent.mkdir(parents=True, exist_ok=True)
        partial = lean.with_suffix(f".{os.getpid()}")
        partial.write_bytes(rebuild_checked(published.path))
        partial.replace(lean)
    return ModelFile(lean, published.sha256)


@dataclass
class CardNetwork:
    card: Card
    model: Model
    batch_size: int

    def __call__(self, batch: Floats) -> Floats:
        return np.stack(self.card.run(self.model, "forward", batch, length=batch.shape[1]))


def load_networks(device: Device | Card, segmentation: Path, voiceprints: Path | None) -> Networks:
    if card := card_of(device):
        module = "phone_ingest.models.on_torch"
        return Networks(
            CardNetwork(card, Model(f"{module}:Segmentation", segmentation), 32),
            CardNetwork(card, Model(f"{module}:Voiceprints", voiceprints), 128) if voiceprints else None,
        )
    from phone_ingest.models.on_cpu import cpu_networks

    return cpu_networks(segmentation, voiceprints)
