"""A transformer's layers in PyTorch, on the weights that were converted for the CPU."""

import json
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from phone_ingest.errors import PhoneError
from phone_ingest.models.tensors import precision

FORMAT = 6
_TYPES = ("float32", "int8", "int16", "int32", "float16")


class Transformer:
    """Layers go by CTranslate2's names, such as `encoder/layer_0/ffn`."""

    def __init__(self, folder: Path, device: str) -> None:
        self.device, self.config = device, json.loads((folder / "config.json").read_bytes())
        stored, aliases = _read(folder / "model.bin")
        self._heads = int(stored["encoder/num_heads"])
        self.weights: dict[str, Tensor] = {}
        for name, array in stored.items():
            if array.ndim and not name.endswith("_scale"):
                weight = torch.from_numpy(array).to(device)
                if (scale := stored.get(f"{name}_scale")) is not None:
                    weight = weight / torch.from_numpy(scale).to(device).reshape(-1, *[1] * (weight.ndim - 1))
                self.weights[name] = weight.to(precision(device))
        self.weights |= {alias: self.weights[name] for alias, name in aliases.items() if name in self.weights}

    def layers(self, stack: str) -> Iterator[str]:
        number = 0
        while f"{stack}/layer_{number}/ffn/linear_0/weight" in self.weights:
            yield f"{stack}/layer_{number}"
            number += 1

    def linear(self, x: Tensor, name: str) -> Tensor:
        return functional.linear(x, self.weights[f"{name}/weight"].flatten(1), self.weights.get(f"{name}/bias"))

    def norm(self, x: Tensor, name: str) -> Tensor:
        gamma, beta = self.weights[f"{name}/gamma"], self.weights[f"{name}/beta"]
        return functional.layer_norm(x, x.shape[-1:], gamma, beta, self.config.get("layer_norm_epsilon") or 1e-5)

    def feed_forward(self, x: Tensor, layer: str) -> Tensor:
        return self.linear(functional.gelu(self.linear(x, f"{layer}/ffn/linear_0")), f"{layer}/ffn/linear_1")

    def by_head(self, x: Tensor, name: str) -> Tensor:
        """Those of query, key and value that this layer makes, as (part, row, head, position, feature)."""
        shape = (-1, self._heads, x.shape[-1] // self._heads)
        return torch.unflatten(self.linear(x, name), -1, shape).permute(2, 0, 3, 1, 4)

    def attend(self, name: str, *query_key_value: Tensor, **mask: Any) -> Tensor:
        query, key, value = query_key_value
        mixed = functional.scaled_dot_product_attention(query, key, value, **mask)
        return self.linear(mixed.transpose(1, 2).flatten(2), name)

    def self_attention(self, x: Tensor, layer: str, **mask: Any) -> Tensor:
        at = f"{layer}/self_attention"
        return self.attend(f"{at}/linear_1", *self.by_head(x, f"{at}/linear_0"), **mask)


def _read(path: Path) -> tuple[dict[str, np.ndarray], dict[str, str]]:
    """Its arrays, and their other names. CTranslate2 has no reader of its own in Python."""
    arrays = {}
    with path.open("rb") as file:
        if (version := _number(file, "I")) != FORMAT:
            raise PhoneError(
                f"{path} has format {version}, not {FORMAT}: install the pinned CTranslate2, and delete it"
            )
        _text(file), _number(file, "I")  # the kind of model, and its revision
        for _ in range(_number(file, "I")):
            name, shape = _text(file), [_number(file, "I") for _ in range(_number(file, "B"))]
            kind, data = _TYPES[_number(file, "B")], np.fromfile(file, np.uint8, _number(file, "I"))
            arrays[name] = data.view(kind).reshape(shape)
        return arrays, {_text(file): _text(file) for _ in range(_number(file, "I"))}


def _number(file: BinaryIO, kind: str) -> int:
    return int(struct.unpack(kind, file.read(struct.calcsize(kind)))[0])


def _text(file: BinaryIO) -> str:
    return file.read(_number(file, "H"))[:-1].decode()
