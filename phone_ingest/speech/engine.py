"""Chooses the diarizer, its models and its device once, in a form that worker processes can be sent."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from pathlib import Path

import numpy as np

from phone_ingest.audio.pcm import Pcm
from phone_ingest.errors import ModelUnavailable, PhoneError, one_line
from phone_ingest.models.device import Device, choose_device
from phone_ingest.models.files import ModelFile
from phone_ingest.models.networks import load_networks, segmentation_file, voiceprint_file
from phone_ingest.models.whisper import Whisper
from phone_ingest.models.whisper_files import BASE, TINY, whisper_folder
from phone_ingest.records import Brief, Recipe, Voiceprints
from phone_ingest.settings import Settings
from phone_ingest.speech.cutting import FOR_TRAINING, Aim
from phone_ingest.speech.diarizer import Diarizer
from phone_ingest.speech.speakers import Diarization
from phone_ingest.speech.stock import StockDiarizer
from phone_ingest.timeline import RATE

BUILTIN = "builtin-1"  # raise it when diarization or cutting changes its results

log = logging.getLogger(__name__)
_networks, _stock, _whisper = cache(load_networks), cache(StockDiarizer), lru_cache(3)(Whisper)


@dataclass(frozen=True)
class Engine:
    settings: Settings
    device: Device
    voiceprints: Voiceprints
    segmentation_model: ModelFile
    voiceprint_model: ModelFile | None
    brief: Brief = field(default_factory=Brief)
    recognizers: Mapping[str, ModelFile] = field(default_factory=dict)
    recognizer_device: Device = "cpu"

    @property
    def is_stock(self) -> bool:
        # Stock pipelines make voiceprints, so they cannot serve where those are forbidden.
        return self.settings.diarizer == "pyannote" and self.voiceprints is Voiceprints.USED

    @property
    def recipe(self) -> Recipe:
        files = () if self.is_stock else (self.segmentation_model, self.voiceprint_model)
        return Recipe(
            engine=f"pyannote:{self.settings.pyannote_pipeline}" if self.is_stock else BUILTIN,
            models=tuple(file.sha256 for file in (*files, *self.recognizers.values()) if file),
            voiceprints=self.voiceprints,
            segmentation=self.settings.segmentation,
            ipu_pause_s=self.settings.ipu_pause_s,
            makes_transcripts=self.makes_transcripts,
            brief=self.brief,
        )

    @property
    def aim(self) -> Aim:
        return (
            Aim.inter_pausal_units(self.settings.ipu_pause_s) if self.settings.segmentation == "ipu" else FOR_TRAINING
        )

    @property
    def makes_transcripts(self) -> bool:
        return self.settings.machine_transcripts and self.brief.spoken == "it"

    def briefed(self, brief: Brief) -> "Engine":
        """With the recognizers that this recording needs, which may be none."""
        engine = replace(self, brief=brief)
        names = [TINY, BASE] if brief.language else [BASE] if brief.has_notices or brief.texts else []
        names += [self.settings.machine_model] * engine.makes_transcripts
        if not names:
            return engine
        files = {name: _recognizer_file(name, self.settings.models) for name in names}
        return replace(
            engine,
            recognizers=files,
            recognizer_device=_recognizer_device(self.device, self.settings.device, files[names[0]]),
        )

    def recognizer(self, name: str, threads: int) -> Whisper:
        return _whisper(self.recognizers[name].path, self.recognizer_device, threads)

    def time_limit_s(self, num_samples: int) -> float | None:
        """Far beyond what the work needs, to end a hang. A stock pipeline's speed is not ours to know."""
        return (
            None
            if self.is_stock
            else 600 + num_samples / RATE * (3 if self.brief.texts or self.makes_transcripts else 0.5)
        )

    def forbidding_voiceprints(self) -> "Engine":
        return replace(self, voiceprints=Voiceprints.FORBIDDEN, voiceprint_model=None)

    def diarize(
        self, pcm: Pcm, threads: int = 1, progress: Callable[[float], None] = lambda share: None
    ) -> Diarization:
        """Models are loaded at the first call in each process."""
        if self.is_stock:
            return _stock(self.settings.pyannote_pipeline, self.device)(pcm, threads)
        voiceprints = self.voiceprint_model.path if self.voiceprint_model else None
        networks = _networks(self.device, self.segmentation_model.path, voiceprints)
        return Diarizer(networks, threads if self.device == "cpu" else 1, progress)(pcm)


@cache
def _recognizer_file(name: str, folder: Path | None) -> ModelFile:
    try:
        return whisper_folder(name, folder)
    except ModelUnavailable as error:
        raise ModelUnavailable(
            f"{name} checks language and text; --language any with no transcript needs neither: {error}"
        ) from error


@cache
def _recognizer_device(device: Device, setting: str, file: ModelFile) -> Device:
    """CTranslate2 may be built for another CUDA than PyTorch is."""
    if device == "cuda":
        try:
            Whisper(file.path, device, 1).encode([np.zeros(RATE, np.float32)])
        except (RuntimeError, ValueError) as error:
            if setting == "cuda":
                raise PhoneError(f'device = "cuda", but CTranslate2 cannot use it: {one_line(error)}') from error
            log.warning("Recognizing on the CPU, since CTranslate2 cannot use CUDA: %s", one_line(error))
            return "cpu"
    return device


def prepare_engine(settings: Settings) -> Engine:
    """Fetch the models and check the device, so that a run fails before its work and not during it."""
    device = choose_device(settings.device)
    engine = Engine(settings, device, Voiceprints.USED, segmentation_file(device, settings.models), None)
    if not settings.voiceprints:
        return engine.forbidding_voiceprints()
    if engine.is_stock:
        StockDiarizer(settings.pyannote_pipeline, "cpu")
        return engine
    try:
        return replace(engine, voiceprint_model=voiceprint_file(settings.models))
    except ModelUnavailable as error:
        log.warning("Going on without voiceprints, so speakers get no ids until a run has the model: %s", error)
        return replace(engine, voiceprints=Voiceprints.UNAVAILABLE)
