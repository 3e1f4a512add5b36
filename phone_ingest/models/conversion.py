"""Transformers as the hub has them, converted once for CTranslate2 with no need of PyTorch."""

import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs

from phone_ingest.models.files import HubFile, ModelFile, locate

# The revision, and the checksum of the weights. Any other model is taken at its latest revision.
_PINS = {
    "openai/whisper-tiny": (
        "169d4a4341b33bc18d8881c4b69c2e104e1cc0af",
        "7ebd0e69e78190ffe1438491fa05cc1f5c1aa3a4c4db3bc1723adbb551ea2395",
    ),
    "openai/whisper-base": (
        "e37978b90ca9030d5170a5c07aadb050351a65bb",
        "07cadb9f25677c8d50df603e66a98fbd842cce45047139baeb16e6219a1e807b",
    ),
    "openai/whisper-small": (
        "973afd24965f72e36ca33b3055d56a652f456b4d",
        "1d7734884874f1a1513ed9aa760a4f8e97aaa02fd6d93a3a85d27b2ae9ca596b",
    ),
    "openai/whisper-large-v3-turbo": (
        "41f01f3fe87f28c78e2fbf8b568835947dd65ed9",
        "542566a422ae4f3fd23f1ba11add198fca01bbf82e66e6a2857b3f608b1eb9d1",
    ),
    "dslim/bert-base-NER": (
        "d1a3e8f13f8c3566299d95fcfc9a8d2382a9affc",
        "b04492186cfb45a64908487a17a9f8d6ddec3a403ef39db5bca688f0fa702a34",
    ),
}


class Weights(dict[str, np.ndarray]):
    def norm(self, spec: Any, name: str) -> None:
        spec.gamma, spec.beta = self[f"{name}.weight"], self[f"{name}.bias"]

    def linear(self, spec: Any, *names: str) -> None:
        """Several layers with one input become one."""
        parts = [self[f"{name}.weight"] for name in names]
        biases = [self.get(f"{name}.bias", np.zeros(len(w), np.float32)) for name, w in zip(names, parts, strict=True)]
        spec.weight, spec.bias = np.concatenate(parts), np.concatenate(biases)


Fetch = Callable[[str], Path]
"""Gives one of a model's files by its name."""


def converted(repo: str, folder: Path | None, convert: Callable[[Fetch, Path], None]) -> ModelFile:
    revision, sha256 = _PINS.get(repo, ("main", None))
    weights = HubFile(repo, revision, "model.safetensors", sha256)
    if sha256 is None or (folder and weights.within(folder).is_file()):
        sha256 = locate(weights, folder).sha256

    def fetch(name: str) -> Path:
        return locate(weights if name == weights.name else replace(weights, name=name, sha256=None), folder).path

    target = platformdirs.user_cache_path("phone-ingest") / sha256[:16]
    if not target.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
            (partial := Path(scratch, "model")).mkdir()
            convert(fetch, partial)
            with suppress(OSError):  # another run got there first
                partial.rename(target)
    return ModelFile(target, sha256)


def read_weights(fetch: Fetch, prefix: str) -> Weights:
    from safetensors.numpy import load_file

    return Weights(
        {k.removeprefix(prefix): w.astype(np.float32) for k, w in load_file(fetch("model.safetensors")).items()}
    )


def save(spec: Any, tokenizer: Any, size: int, out: Path) -> None:
    tokens = map(tokenizer.id_to_token, range(size))
    spec.register_vocabulary([f"<|{n}|>" if token is None else token for n, token in enumerate(tokens)])
    spec.validate()
    spec.optimize(quantization="int8")
    spec.save(str(out))
    tokenizer.save(str(out / "tokenizer.json"))
