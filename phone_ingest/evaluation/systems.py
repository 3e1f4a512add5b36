"""What is evaluated: a model that is run and timed here, or the file that another system wrote."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from phone_ingest.errors import ModelUnavailable, PhoneError, one_line
from phone_ingest.evaluation.utterances import Utterances, read_utterances
from phone_ingest.models.device import TORCH_EXTRA, Device, choose_device
from phone_ingest.models.whisper import Whisper
from phone_ingest.models.whisper_files import BASE, SMALL, TINY, TURBO, whisper_folder
from phone_ingest.reader.decoding import decoded
from phone_ingest.settings import Settings
from phone_ingest.timeline import RATE, Floats

LANGUAGE = "it"
_OUR_ENGINES = {"cpu": "CTranslate2 int8", "cuda": "PyTorch float16"}
Recognize = Callable[[Floats], str]


class Heard(NamedTuple):
    text: str
    seconds: float | None


@dataclass(frozen=True)
class Model:
    engine: str
    recognize: Recognize

    def hear(self, sample: Mapping[str, Any]) -> Heard:
        """Each utterance on its own, so that neither its words nor its time depend on its neighbours."""
        audio, began = decoded(dict(sample))["audio"], time.perf_counter()
        return Heard(self.recognize(audio), time.perf_counter() - began)


@dataclass(frozen=True)
class Hypotheses:
    file: Utterances
    engine: str = "file"

    def hear(self, sample: Mapping[str, Any]) -> Heard:
        return Heard(self.file.texts.get(sample["key"], ""), None)


System = Model | Hypotheses


def open_system(name: str, settings: Settings) -> System:
    if Path(name).is_file():
        return Hypotheses(read_utterances(Path(name)))
    if Path(name).suffix.lower() in (".txt", ".trn", ".tsv", ".hyp") or name.startswith(("/", ".")):
        Path(name).stat()  # a mistyped path is not for the hub
    device = choose_device(settings.device)
    if name in (TINY, BASE, SMALL, TURBO):
        engine, recognize = _OUR_ENGINES[device], _whisper(name, device, settings)
    else:
        engine, recognize = "Transformers", _transformers(name, device, settings)
    recognize(np.zeros(RATE, np.float32))  # the first call is slow, and is not timed
    return Model(f"{engine}, {device}", recognize)


def _whisper(name: str, device: Device, settings: Settings) -> Recognize:
    model = Whisper(whisper_folder(name, settings.models).path, device, settings.cores)
    return lambda audio: " ".join(model.transcribe(model.encode([audio]), LANGUAGE)[0])


def _transformers(name: str, device: Device, settings: Settings) -> Recognize:
    try:
        import torch
        import transformers
    except ImportError as error:
        raise ModelUnavailable(f"{name} is no file, and as a model it needs {error.name}: {TORCH_EXTRA}") from error

    torch.set_num_threads(settings.cores)
    place = settings.models / name if settings.models and (settings.models / name).is_dir() else name
    try:
        pipeline = transformers.pipeline(
            "automatic-speech-recognition", str(place), device=device, trust_remote_code=False
        )
    except Exception as error:  # the hub's client, the configuration and the weights each raise their own
        raise PhoneError(f"{name} is no file, nor a speech model that can be loaded: {one_line(error)}") from error
    # Greedy, as with CTranslate2. The pipeline's own default is five beams.
    decoding: dict[str, Any] = {"num_beams": 1}
    if getattr(getattr(pipeline.model, "generation_config", None), "is_multilingual", False):
        decoding |= {"language": LANGUAGE, "task": "transcribe"}
    options: dict[str, Any] = {"generate_kwargs": decoding} if pipeline.model.can_generate() else {}

    def recognize(audio: Floats) -> str:
        result: Any = pipeline({"raw": audio, "sampling_rate": RATE}, **options)
        return str(result["text"]).strip()

    return recognize
