"""When each token of a text is spoken, from where Whisper's decoder attends."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

SMOOTHING = 7  # frames


def closeness(attention: Tensor) -> Tensor:
    """From scores by head, token and frame, to how much each frame belongs to each token."""
    shares = attention.float().softmax(-1)
    deviation, mean = torch.std_mean(shares, 1, correction=0, keepdim=True)
    return _median_filtered((shares - mean) / deviation.clamp(min=1e-20)).mean(0)


def _median_filtered(x: Tensor) -> Tensor:
    """By passes of a bubble sort: PyTorch's own median is slow on millions of short rows."""
    if x.shape[-1] <= (reach := SMOOTHING // 2):
        return x
    rest = list(functional.pad(x, (reach, reach), "reflect").unfold(-1, SMOOTHING, 1).unbind(-1))
    for _ in range(reach + 1):
        largest = rest.pop()
        for index, other in enumerate(rest):
            rest[index], largest = torch.minimum(largest, other), torch.maximum(largest, other)
    return largest


def first_frames(matrices: Sequence[Tensor]) -> list[list[int]]:
    """Dynamic time warping: where the closest path, from corner to corner, enters each token's row.

    Along a row the best total is a running maximum, so a whole row of every matrix is one step.
    """
    tokens, frames = (max(matrix.shape[axis] for matrix in matrices) for axis in range(2))
    gains = torch.stack([functional.pad(m, (0, frames - m.shape[1], 0, tokens - len(m))) for m in matrices], 1).double()
    through = gains.cumsum(-1)
    before, totals = through - gains, through[0]
    entries, is_diagonal = [], []
    for token in range(1, tokens):
        earlier = functional.pad(totals[:, :-1], (1, 0), value=-torch.inf)
        best, entry = (torch.maximum(totals, earlier) - before[token]).cummax(-1)
        entries.append(entry)
        is_diagonal.append(earlier > totals)
        totals = best + through[token]

    lengths, frame = torch.tensor([[len(m), m.shape[1] - 1] for m in matrices], device=gains.device).chunk(2, 1)
    firsts = torch.zeros(len(matrices), tokens, dtype=torch.long, device=gains.device)
    for token in reversed(range(1, tokens)):
        firsts[:, token, None] = entry = entries[token - 1].gather(1, frame)
        frame = torch.where(token < lengths, entry - is_diagonal[token - 1].gather(1, entry).long(), frame)
    return [row[: len(matrix)] for row, matrix in zip(firsts.tolist(), matrices, strict=True)]
