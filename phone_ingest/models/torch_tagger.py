"""The tagger's network in PyTorch, for CUDA."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

from phone_ingest.models.tensors import padded
from phone_ingest.models.transformer import Transformer
from phone_ingest.timeline import Floats


class TorchTagger(Transformer):
    most_rows = 256

    def __init__(self, folder: Path, device: str) -> None:
        super().__init__(folder, device)
        with np.load(folder / "head.npz") as head:
            self._head = [torch.from_numpy(head[part]).to(device) for part in ("weight", "bias")]

    def logits(self, sentences: Sequence[Sequence[int]]) -> list[Floats]:
        tokens, lengths = padded(sentences, self.device), [len(sentence) for sentence in sentences]
        is_word = padded([[1] * length for length in lengths], self.device).bool()[:, None, None]
        positions = self.weights["encoder/position_encodings/encodings"][: max(lengths)]
        x = self.norm(self.weights["encoder/embeddings_0/weight"][tokens] + positions, "encoder/layernorm_embedding")
        for layer in self.layers("encoder"):
            x = self.norm(x + self.self_attention(x, layer, attn_mask=is_word), f"{layer}/self_attention/layer_norm")
            x = self.norm(x + self.feed_forward(x, layer), f"{layer}/ffn/layer_norm")
        logits = functional.linear(x.float(), *self._head).cpu().numpy()
        return [row[:length] for row, length in zip(logits, lengths, strict=True)]
