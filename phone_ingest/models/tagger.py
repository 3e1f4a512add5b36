"""A named-entity tagger: any BERT or XLM-RoBERTa token classifier with a person label."""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from phone_ingest.errors import ModelUnavailable
from phone_ingest.models.card import Card
from phone_ingest.models.conversion import Fetch, converted, read_weights, save
from phone_ingest.models.device import Device, card_of
from phone_ingest.models.files import ModelFile
from phone_ingest.models.keeper import Model
from phone_ingest.timeline import Floats

Logits = Callable[[list[list[int]]], Iterable[Floats]]
"""For each sentence's tokens, by token and label."""

MOST_TOKENS = 512
_PERSON = re.compile(r"(?i)(?:[bies]-)?(?:per|person|persona|(?:first|given|last|sur|middle|cog)?_?(?:name|nome))")
_PLACE_OR_BODY = re.compile(r"(?i)(?:[bies]-)?(?:loc|location|gpe|city|org|organization)")


class Tag(NamedTuple):
    """Probabilities for one word."""

    person: float
    place_or_body: float


class Tagger:
    def __init__(self, folder: Path, device: Device | Card, threads: int) -> None:
        from tokenizers import Tokenizer

        card = card_of(device)
        self._logits, self._batch_size = (_on_card(card, folder), 128) if card else (_on_cpu(folder, threads), 16)
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(MOST_TOKENS)
        with np.load(folder / "head.npz") as head:
            self._groups = head["groups"]

    def __call__(self, sentences: Sequence[Sequence[str]]) -> list[list[Tag]]:
        encoded = [self._tokenizer.encode(list(words), is_pretokenized=True) for words in sentences]
        # A word that the model never sees is taken for a name.
        tags = [[Tag(1, 0)] * len(words) for words in sentences]
        by_length = sorted(range(len(sentences)), key=lambda index: len(encoded[index].ids))
        for start in range(0, len(by_length), self._batch_size):
            batch = by_length[start : start + self._batch_size]
            for index, logits in zip(batch, self._logits([encoded[index].ids for index in batch]), strict=True):
                odds = np.exp(logits - logits.max(-1, keepdims=True))
                shares = (odds @ self._groups / odds.sum(-1, keepdims=True)).tolist()
                # Taggers are trained on each word's first piece.
                for word, share in reversed(list(zip(encoded[index].word_ids, shares, strict=False))):
                    if word is not None:
                        tags[index][word] = Tag(*share)
        return tags


def _on_cpu(folder: Path, threads: int) -> Logits:
    import ctranslate2

    encoder = ctranslate2.Encoder(str(folder), "cpu", compute_type="int8", intra_threads=threads)
    with np.load(folder / "head.npz") as head:
        weight, bias = head["weight"], head["bias"]
    return lambda sentences: np.array(encoder.forward_batch(sentences).last_hidden_state) @ weight.T + bias


def _on_card(card: Card, folder: Path) -> Logits:
    return partial(card.run, Model("phone_ingest.models.torch_tagger:TorchTagger", folder), "logits")


def tagger_folder(repo: str, folder: Path | None) -> ModelFile:
    return converted(repo, folder, _convert)


def _convert(fetch: Fetch, out: Path) -> None:
    from ctranslate2 import specs

    config = json.loads(fetch("config.json").read_bytes())
    labels = [label for _, label in sorted(config.get("id2label", {}).items(), key=lambda item: int(item[0]))]
    groups = np.array([[bool(kind.fullmatch(label)) for kind in (_PERSON, _PLACE_OR_BODY)] for label in labels])
    if config.get("model_type") not in ("bert", "xlm-roberta") or not labels or not groups[:, 0].any():
        raise ModelUnavailable("the `tagger` setting must name a BERT or XLM-RoBERTa tagger with a person label")
    is_bert = config["model_type"] == "bert"
    weights = read_weights(fetch, "bert." if is_bert else "roberta.")

    layers, heads = config["num_hidden_layers"], config["num_attention_heads"]
    encoder = specs.TransformerEncoderSpec(
        layers, heads, False, activation=specs.Activation.GELU, layernorm_embedding=True
    )
    encoder.scale_embeddings = False
    encoder.embeddings[0].weight = weights["embeddings.word_embeddings.weight"]
    # Every token is of the first type, and RoBERTa's positions begin after its padding's.
    positions = weights["embeddings.position_embeddings.weight"][0 if is_bert else 2 :]
    encoder.position_encodings.encodings = positions + weights["embeddings.token_type_embeddings.weight"][0]
    weights.norm(encoder.layernorm_embedding, "embeddings.LayerNorm")
    for number, layer in enumerate(encoder.layer):
        at, attention = f"encoder.layer.{number}", layer.self_attention
        weights.linear(attention.linear[0], *(f"{at}.attention.self.{part}" for part in ("query", "key", "value")))
        weights.linear(attention.linear[1], f"{at}.attention.output.dense")
        weights.norm(attention.layer_norm, f"{at}.attention.output.LayerNorm")
        weights.linear(layer.ffn.linear_0, f"{at}.intermediate.dense")
        weights.linear(layer.ffn.linear_1, f"{at}.output.dense")
        weights.norm(layer.ffn.layer_norm, f"{at}.output.LayerNorm")
    spec = specs.TransformerEncoderModelSpec(encoder)
    spec.config.layer_norm_epsilon = config["layer_norm_eps"]
    save(spec, _tokenizer(fetch, is_bert), config["vocab_size"], out)
    np.savez(out / "head.npz", weight=weights["classifier.weight"], bias=weights["classifier.bias"], groups=groups)


def _tokenizer(fetch: Fetch, is_bert: bool) -> Any:
    from tokenizers import BertWordPieceTokenizer, Tokenizer

    if not is_bert:
        return Tokenizer.from_file(str(fetch("tokenizer.json")))
    is_uncased = json.loads(fetch("tokenizer_config.json").read_bytes()).get("do_lower_case", True)
    return BertWordPieceTokenizer(str(fetch("vocab.txt")), lowercase=is_uncased)
