"""Whisper as OpenAI publishes it, converted for CTranslate2."""

import json
from pathlib import Path
from typing import Any

from phone_ingest.models.conversion import Fetch, Weights, converted, read_weights, save
from phone_ingest.models.files import ModelFile

TINY, BASE, SMALL, TURBO = (f"openai/whisper-{size}" for size in ("tiny", "base", "small", "large-v3-turbo"))
HEAD_SIZE = 64


def whisper_folder(repo: str, folder: Path | None) -> ModelFile:
    return converted(repo, folder, _convert)


def _convert(fetch: Fetch, out: Path) -> None:
    from ctranslate2.specs import WhisperSpec
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(fetch("tokenizer.json")))
    config = json.loads(fetch("generation_config.json").read_bytes())
    weights = read_weights(fetch, "model.")
    heads = len(weights["encoder.layer_norm.weight"]) // HEAD_SIZE
    spec = WhisperSpec(_layers(weights, "encoder"), heads, _layers(weights, "decoder"), heads)
    for name, stack in (("encoder", spec.encoder), ("decoder", spec.decoder)):
        stack.position_encodings.encodings = weights[f"{name}.embed_positions.weight"]
        weights.norm(stack.layer_norm, f"{name}.layer_norm")
        for number, layer in enumerate(stack.layer):
            at = f"{name}.layers.{number}"
            _attention(weights, layer.self_attention, f"{at}.self_attn", ["qkv"])
            if name == "decoder":
                _attention(weights, layer.attention, f"{at}.encoder_attn", ["q", "kv"])
            weights.norm(layer.ffn.layer_norm, f"{at}.final_layer_norm")
            weights.linear(layer.ffn.linear_0, f"{at}.fc1")
            weights.linear(layer.ffn.linear_1, f"{at}.fc2")
    weights.linear(spec.encoder.conv1, "encoder.conv1")
    weights.linear(spec.encoder.conv2, "encoder.conv2")
    spec.decoder.embeddings.weight = spec.decoder.projection.weight = weights["decoder.embed_tokens.weight"]
    spec.config.suppress_ids = config["suppress_tokens"]
    spec.config.suppress_ids_begin = config["begin_suppress_tokens"]
    spec.config.lang_ids, spec.config.alignment_heads = sorted(config["lang_to_id"].values()), config["alignment_heads"]
    save(spec, tokenizer, spec.get_vocabulary_size(), out)


def _layers(weights: Weights, stack: str) -> int:
    return sum(name.startswith(stack) and name.endswith("fc1.weight") for name in weights)


def _attention(weights: Weights, spec: Any, name: str, groups: list[str]) -> None:
    weights.norm(spec.layer_norm, f"{name}_layer_norm")
    for linear, group in zip(spec.linear, [*groups, ["out"]], strict=True):
        weights.linear(linear, *(f"{name}.{part}_proj" for part in group))
