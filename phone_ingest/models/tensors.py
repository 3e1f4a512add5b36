"""What the PyTorch models share: their precision, and rows on the device."""

from collections.abc import Sequence

import torch
from torch import Tensor

from phone_ingest.timeline import Floats


def precision(device: str) -> torch.dtype:
    return torch.float16 if device == "cuda" else torch.float32


def stacked(audio: Sequence[Floats], rows: int, length: int, device: str) -> Tensor:
    """Filled up with silence. Joining the rows on the host would copy them once more."""
    batch = torch.zeros(rows, length, device=device)
    for index, samples in enumerate(audio):
        batch[index, : len(samples)].copy_(torch.from_numpy(samples), non_blocking=True)
    return batch


def padded(texts: Sequence[Sequence[int]], device: str) -> Tensor:
    longest = max(map(len, texts))
    return torch.tensor([[*text, *[0] * (longest - len(text))] for text in texts], device=device)
