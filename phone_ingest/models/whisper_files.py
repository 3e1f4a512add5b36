"""Whisper as OpenAI publishes it, converted once for CTranslate2 with no need of PyTorch."""

import json
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs

from phone_ingest.models.files import HubFile, ModelFile, locate

TINY, BASE, SMALL = (f"openai/whisper-{size}" for size in ("tiny", "base", "small"))
# The revision, and the checksum of the weights. Any other Whisper is taken at its latest revision.
_PINS = {
    TINY: (
        "169d4a4341b33bc18d8881c4b69c2e104e1cc0af",
        "7ebd0e69e78190ffe1438491fa05cc1f5c1aa3a4c4db3bc1723adbb551ea2395",
    ),
    BASE: (
        "e37978b90ca9030d5170a5c07aadb050351a65bb",
        "07cadb9f25677c8d50df603e66a98fbd842cce45047139baeb16e6219a1e807b",
    ),
    SMALL: (
        "973afd24965f72e36ca33b3055d56a652f456b4d",
        "1d7734884874f1a1513ed9aa760a4f8e97aaa02fd6d93a3a85d27b2ae9ca596b",
    ),
}
HEAD_SIZE = 64


def whisper_folder(repo: str, folder: Path | None) -> ModelFile:
    revision, sha256 = _PINS.get(repo, ("main", None))
    weights = HubFile(repo, revision, "model.safetensors", sha256)
    if sha256 is None or (folder and weights.within(folder).is_file()):
        sha256 = locate(weights, folder).sha256
    converted = platformdirs.user_cache_path("phone-ingest") / f"whisper-{sha256[:16]}"
    if not converted.exists():
        tokenizer, config = (
            locate(HubFile(repo, revision, n), folder).path for n in ("tokenizer.json", "generation_config.json")
        )
        converted.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=converted.parent) as scratch:
            (partial := Path(scratch, "model")).mkdir()
            _convert(locate(weights, folder).path, tokenizer, json.loads(config.read_bytes()), partial)
            with suppress(OSError):  # another run got there first
                partial.rename(converted)
    return ModelFile(converted, sha256)


def _convert(weights_file: Path, tokenizer_file: Path, config: dict[str, Any], out: Path) -> None:
    from ctranslate2.specs import WhisperSpec
    from safetensors.numpy import load_file
    from tokenizers import Tokenizer

    weights = _Weights(
        {name.removeprefix("model."): w.astype(np.float32) for name, w in load_file(weights_file).items()}
    )
    heads = len(weights["encoder.layer_norm.weight"]) // HEAD_SIZE
    spec = WhisperSpec(weights.layers("encoder"), heads, weights.layers("decoder"), heads)
    for name, stack in (("encoder", spec.encoder), ("decoder", spec.decoder)):
        stack.position_encodings.encodings = weights[f"{name}.embed_positions.weight"]
        weights.norm(stack.layer_norm, f"{name}.layer_norm")
        for number, layer in enumerate(stack.layer):
            at = f"{name}.layers.{number}"
            weights.attention(layer.self_attention, f"{at}.self_attn", ["qkv"])
            if name == "decoder":
                weights.attention(layer.attention, f"{at}.encoder_attn", ["q", "kv"])
            weights.norm(layer.ffn.layer_norm, f"{at}.final_layer_norm")
            weights.linear(layer.ffn.linear_0, f"{at}.fc1")
            weights.linear(layer.ffn.linear_1, f"{at}.fc2")
    weights.linear(spec.encoder.conv1, "encoder.conv1")
    weights.linear(spec.encoder.conv2, "encoder.conv2")
    spec.decoder.embeddings.weight = spec.decoder.projection.weight = weights["decoder.embed_tokens.weight"]

    tokenizer = Tokenizer.from_file(str(tokenizer_file))
    tokens = map(tokenizer.id_to_token, range(spec.get_vocabulary_size()))
    spec.register_vocabulary([f"<|{n}|>" if token is None else token for n, token in enumerate(tokens)])
    spec.config.suppress_ids, spec.config.suppress_ids_begin = (
        config["suppress_tokens"],
        config["begin_suppress_tokens"],
    )
    spec.config.lang_ids, spec.config.alignment_heads = sorted(config["lang_to_id"].values()), config["alignment_heads"]
    spec.validate()
    spec.optimize(quantization="int8")
    spec.save(str(out))
    shutil.copyfile(tokenizer_file, out / "tokenizer.json")


class _Weights(dict[str, np.ndarray]):
    def layers(self, stack: str) -> int:
        return sum(name.startswith(stack) and name.endswith("fc1.weight") for name in self)

    def norm(self, spec: Any, name: str) -> None:
        spec.gamma, spec.beta = self[f"{name}.weight"], self[f"{name}.bias"]

    def linear(self, spec: Any, *names: str) -> None:
        """Several layers with one input become one."""
        parts = [self[f"{name}.weight"] for name in names]
        biases = [self.get(f"{name}.bias", np.zeros(len(w), np.float32)) for name, w in zip(names, parts, strict=True)]
        spec.weight, spec.bias = np.concatenate(parts), np.concatenate(biases)

    def attention(self, spec: Any, name: str, groups: list[str]) -> None:
        self.norm(spec.layer_norm, f"{name}_layer_norm")
        for linear, group in zip(spec.linear, [*groups, ["out"]], strict=True):
            self.linear(linear, *(f"{name}.{part}_proj" for part in group))
