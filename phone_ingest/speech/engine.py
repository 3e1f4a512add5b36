"""Chooses the diarizer, its models and its device once, in a form that worker processes can be sent."""

import logging
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from pathlib import Path

import numpy as np

from phone_ingest.audio.pcm import Pcm
from phone_ingest.errors import ModelUnavailable, PhoneError
from phone_ingest.models.card import Card
from phone_ingest.models.device import Device, card_of, choose_device, workers_that_fit
from phone_ingest.models.files import ModelFile
from phone_ingest.models.networks import Networks, load_networks, segmentation_file, voiceprint_file
from phone_ingest.models.tagger import Tagger, tagger_folder
from phone_ingest.models.whisper import Whisper
from phone_ingest.models.whisper_files import BASE, SMALL, TINY, TURBO, whisper_folder
from phone_ingest.records import Brief, Recipe, Voiceprints
from phone_ingest.settings import Settings
from phone_ingest.speech.activity import WINDOW
from phone_ingest.speech.cutting import FOR_TRAINING, Aim
from phone_ingest.speech.diarizer import Diarizer
from phone_ingest.speech.fragments import FRAGMENTS
from phone_ingest.speech.speakers import LONGEST_PROBE, PROBE_STEP, SHORTEST_PROBE, Diarization
from phone_ingest.speech.stock import StockDiarizer
from phone_ingest.timeline import RATE

BUILTIN = "builtin-2"  # raise it when diarization or cutting changes its results

log = logging.getLogger(__name__)
_networks, _stock, _whisper = cache(load_networks), cache(StockDiarizer), lru_cache(3)(Whisper)
_tagger, _tagger_file = lru_cache(1)(Tagger), cache(tagger_folder)


@dataclass(frozen=True)
class Engine:
    settings: Settings
    device: Device
    voiceprints: Voiceprints
    segmentation_model: ModelFile
    voiceprint_model: ModelFile | None
    brief: Brief = field(default_factory=Brief)
    recognizers: Mapping[str, ModelFile] = field(default_factory=dict)
    tagger_model: ModelFile | None = None
    card: Card | None = None

    @property
    def workers(self) -> int:
        return workers_that_fit(self.device, self.settings.cores) if self.is_stock else self.settings.cores

    @property
    def is_stock(self) -> bool:
        # Stock pipelines make voiceprints, so they cannot serve where those are forbidden.
        return self.settings.diarizer == "pyannote" and self.voiceprints is Voiceprints.USED

    @property
    def recipe(self) -> Recipe:
        files = () if self.is_stock else (self.segmentation_model, self.voiceprint_model)
        return Recipe(
            engine=f"pyannote:{self.settings.pyannote_pipeline}" if self.is_stock else BUILTIN,
            models=tuple(file.sha256 for file in (*files, *self.recognizers.values(), self.tagger_model) if file),
            voiceprints=self.voiceprints,
            segmentation=self.settings.segmentation,
            ipu_pause_s=self.settings.ipu_pause_s,
            makes_transcripts=self.makes_transcripts,
            brief=self.brief,
        )

    @property
    def aim(self) -> Aim:
        if self.brief.protection.randomizes:
            return FRAGMENTS
        return (
            Aim.inter_pausal_units(self.settings.ipu_pause_s) if self.settings.segmentation == "ipu" else FOR_TRAINING
        )

    @property
    def makes_transcripts(self) -> bool:
        return self.settings.machine_transcripts and self.brief.spoken == "it"

    @property
    def best_recognizer(self) -> str:
        """For machine transcripts, and to listen for personal data."""
        return self.settings.recognizer or (TURBO if self.device == "cuda" else SMALL)

    @property
    def hears_everything(self) -> bool:
        return self.makes_transcripts or self.brief.protection.anonymizes

    def briefed(self, brief: Brief) -> "Engine":
        """With the models that this recording needs, which may be none."""
        engine, folder = replace(self, brief=brief), self.settings.models
        names = [TINY, BASE] if brief.language else [BASE] if brief.has_notices or brief.texts else []
        if not (names or engine.hears_everything):
            return engine
        files = {name: _recognizer_file(name, folder) for name in names}
        if engine.hears_everything:
            files[engine.best_recognizer] = _recognizer_file(engine.best_recognizer, folder)
        tagger = _tagger_file(self.settings.tagger, folder) if brief.protection.anonymizes else None
        return replace(engine, recognizers=files, tagger_model=tagger)

    def recognizer(self, name: str, threads: int) -> Whisper:
        return _whisper(self.recognizers[name].path, self.card or self.device, self._on_cpu(threads))

    def tagger(self, threads: int) -> Tagger:
        assert self.tagger_model
        return _tagger(self.tagger_model.path, self.card or self.device, self._on_cpu(threads))

    def _on_cpu(self, threads: int) -> int:
        return 1 if self.card else threads

    def time_limit_s(self, num_samples: int) -> float | None:
        """Far beyond what the work needs, to end a hang. A stock pipeline's speed is not ours to know."""
        times_its_length = 10 if self.hears_everything else 3 if self.brief.texts else 0.5
        return None if self.is_stock else 600 + num_samples / RATE * times_its_length

    def forbidding_voiceprints(self) -> "Engine":
        return replace(self, voiceprints=Voiceprints.FORBIDDEN, voiceprint_model=None)

    def diarize(
        self, pcm: Pcm, threads: int = 1, progress: Callable[[float], None] = lambda share: None
    ) -> Diarization:
        """Models are loaded at the first call in each process."""
        if self.is_stock:
            return _stock(self.settings.pyannote_pipeline, self.device)(pcm, threads)
        return Diarizer(self.networks, self._on_cpu(threads), progress)(pcm)

    @property
    def networks(self) -> Networks:
        voiceprints = self.voiceprint_model.path if self.voiceprint_model else None
        return _networks(self.card or self.device, self.segmentation_model.path, voiceprints)


@cache
def _recognizer_file(name: str, folder: Path | None) -> ModelFile:
    try:
        return whisper_folder(name, folder)
    except ModelUnavailable as error:
        if name not in (TINY, BASE):
            raise
        hint = "--language any with no transcript and no protection does without it"
        raise ModelUnavailable(f"{name} checks language and text; {hint}: {error}") from error


def prepare_engine(settings: Settings) -> Engine:
    """Fetch the models and check the device, so that a run fails before its work and not during it."""
    engine = _with_models(settings, choose_device(settings.device))
    if engine.card and not engine.is_stock:
        threading.Thread(target=_warm_up, args=[engine.networks], daemon=True).start()
    return engine


def _warm_up(networks: Networks) -> None:
    """The card takes seconds to plan these shapes, and is idle until the first recording is decoded."""
    with suppress(PhoneError):  # the workers will meet it too, and report it
        networks.segmentation(np.zeros((1, WINDOW), np.float32))
        for length in range(SHORTEST_PROBE, LONGEST_PROBE + 1, PROBE_STEP):
            if networks.voiceprints:
                networks.voiceprints(np.zeros((1, length), np.float32))


def _with_models(settings: Settings, device: Device) -> Engine:
    engine = Engine(settings, device, Voiceprints.USED, segmentation_file(settings.models), None, card=card_of(device))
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
