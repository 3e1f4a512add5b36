"""Whisper in PyTorch, for CUDA, from the log-mel features on. It searches and aligns as CTranslate2 does."""

import json
from collections.abc import Callable, Sequence
from itertools import takewhile
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from phone_ingest.models import warping
from phone_ingest.models.tensors import padded, precision, stacked
from phone_ingest.models.transformer import Transformer
from phone_ingest.models.whisper import FFT_SIZE, MOST_TOKENS, STEP, Aligned, mel_filters
from phone_ingest.timeline import Floats

MOST_WRITTEN = MOST_TOKENS // 2
LOOK_EVERY = 8  # tokens: seeing which rows have ended waits for the GPU


class TorchWhisper(Transformer):
    most_rows = 128

    def __init__(self, folder: Path, device: str) -> None:
        super().__init__(folder, device)
        self._vocabulary: list[str] = json.loads((folder / "vocabulary.json").read_bytes())
        self._begin, self._end, self._untimed = (
            self._vocabulary.index(f"<|{name}|>") for name in ("startoftranscript", "endoftext", "notimestamps")
        )
        self._embeddings = self.weights["decoder/embeddings/weight"]
        # Tensor cores want a multiple of 8.
        self._projection = functional.pad(self._embeddings, (0, 0, 0, -len(self._embeddings) % 8))
        # As a product, since a GPU plans its Fourier transform anew for each size of batch.
        waves = np.fft.rfft(np.diag(np.hanning(FFT_SIZE + 1)[:-1]))
        self._waves = torch.tensor(np.c_[waves.real, waves.imag], dtype=torch.float32, device=device)
        self._bands = torch.tensor(np.tile(mel_filters(self.weights["encoder/conv1/weight"].shape[1]), 2).T).to(device)

    def encode(self, windows: Sequence[Floats], length: int) -> Tensor:
        x = self._log_mel(stacked(windows, len(windows), length, self.device))
        for name, stride in (("encoder/conv1", 1), ("encoder/conv2", 2)):
            x = functional.gelu(self.linear(functional.pad(x, (0, 0, 1, 1)).unfold(1, 3, stride).flatten(2), name))
        x = x + self.weights["encoder/position_encodings/encodings"][: x.shape[1]]
        for layer in self.layers("encoder"):
            x += self.self_attention(self.norm(x, f"{layer}/self_attention/layer_norm"), layer)
            x += self.feed_forward(self.norm(x, f"{layer}/ffn/layer_norm"), layer)
        return self.norm(x, "encoder/layer_norm")

    def languages(self, encoded: list[Tensor]) -> list[list[tuple[str, float]]]:
        tokens, ids = padded([[self._begin]] * len(encoded), self.device), self.config["lang_ids"]
        shares = self._logits(self._decode(tokens, self._memories(encoded))[:, 0])[:, ids].softmax(-1)
        return [list(zip((self._vocabulary[id] for id in ids), row, strict=True)) for row in shares.tolist()]

    def generate(self, encoded: list[Tensor], prompt: list[int]) -> list[list[int]]:
        """The likeliest token at each step."""
        memories, tokens = self._memories(encoded), padded([prompt] * len(encoded), self.device)
        pasts = [m.new_empty(*m.shape[:3], len(prompt) + MOST_WRITTEN, m.shape[-1]) for m in memories]
        never, not_first = (torch.tensor(self.config[f"suppress_ids{at}"]).to(self.device) for at in ("", "_begin"))
        written = tokens.new_full((len(encoded), MOST_WRITTEN), self._end)
        rows, position = torch.arange(len(encoded), device=self.device), 0
        for step in range(MOST_WRITTEN):
            logits = self._logits(self._decode(tokens, memories, pasts, position)[:, -1])
            logits.index_fill_(1, never if step else torch.cat([never, not_first]), -torch.inf)
            position, tokens = position + tokens.shape[1], logits.argmax(-1, keepdim=True)
            written[rows, step] = tokens[:, 0]
            if step % LOOK_EVERY == LOOK_EVERY - 1:
                going = (written[rows, : step + 1] != self._end).all(1).nonzero()[:, 0]
                if not len(going):
                    break
                if len(going) <= len(rows) // 2:
                    rows, tokens = rows[going], tokens[going]
                    memories, pasts = ([layer[:, going] for layer in kept] for kept in (memories, pasts))
        return [list(takewhile(lambda token: token != self._end, row)) for row in written.tolist()]

    def align(
        self, encoded: list[Tensor], texts: Sequence[list[int]], frames: Sequence[int], start: list[int]
    ) -> list[Aligned]:
        given = [[*start, self._untimed, *text, self._end] for text in texts]
        tokens, memories, queries = padded(given, self.device), self._memories(encoded), list[Tensor]()
        hidden, heads = self._decode(tokens, memories, note_query=queries.append), self.config["alignment_heads"]
        query = torch.stack([queries[layer][:, head] for layer, head in heads], 1)
        key = torch.stack([memories[layer][0, :, head] for layer, head in heads], 1) / query.shape[-1] ** 0.5
        matrices, probabilities = [], torch.zeros(tokens.shape, device=self.device)
        for row, (sequence, count) in enumerate(zip(given, frames, strict=True)):
            attention = query[row, :, : len(sequence)] @ key[row, :, : max(1, count // 2)].mT
            matrices.append(warping.closeness(attention)[len(start) : -1])
            shares = self._logits(hidden[row, len(start) : len(sequence) - 2])[:, : self._end].softmax(-1)
            text = tokens[row, len(start) + 1 : len(sequence) - 1, None]
            # A text can spell a special token, which is nobody's word.
            probabilities[row, : len(text), None] = shares.gather(1, text % self._end) * (text < self._end)
        found = zip(warping.first_frames(matrices), probabilities.tolist(), texts, strict=True)
        return [Aligned(firsts, shares[: len(text)]) for firsts, shares, text in found]

    def _log_mel(self, audio: Tensor) -> Tensor:
        frames = functional.pad(audio, (FFT_SIZE // 2,) * 2, "reflect").unfold(1, FFT_SIZE, STEP)[:, :-1]
        levels = ((frames.contiguous() @ self._waves).square_() @ self._bands).clamp_(min=1e-10).log10_()
        return ((torch.maximum(levels, levels.amax((1, 2), keepdim=True) - 8) + 4) / 4).to(precision(self.device))

    def _memories(self, encoded: list[Tensor]) -> list[Tensor]:
        """The keys and values of the audio, for each layer of the decoder."""
        audio = torch.stack(encoded)
        return [self.by_head(audio, f"{layer}/attention/linear_1") for layer in self.layers("decoder")]

    def _decode(
        self,
        tokens: Tensor,
        memories: list[Tensor],
        pasts: list[Tensor] | None = None,
        position: int = 0,
        note_query: Callable[[Tensor], None] = lambda query: None,
    ) -> Tensor:
        """Whole texts, or with `pasts`, which it adds to, their beginnings and then one token at a time."""
        end = position + tokens.shape[1]
        x = self._embeddings[tokens] + self.weights["decoder/position_encodings/encodings"][position:end]
        for number, layer in enumerate(self.layers("decoder")):
            at = f"{layer}/self_attention"
            parts = self.by_head(self.norm(x, f"{at}/layer_norm"), f"{at}/linear_0")
            query, said = parts[0], parts[1:]
            if pasts:
                pasts[number][:, :, :, position:end] = said
                said = pasts[number][:, :, :, :end]
            x += self.attend(f"{at}/linear_1", query, *said, is_causal=not position)
            at = f"{layer}/attention"
            note_query(query := self.by_head(self.norm(x, f"{at}/layer_norm"), f"{at}/linear_0")[0])
            x += self.attend(f"{at}/linear_2", query, *memories[number])
            x += self.feed_forward(self.norm(x, f"{layer}/ffn/layer_norm"), layer)
        return self.norm(x, "decoder/layer_norm")

    def _logits(self, hidden: Tensor) -> Tensor:
        return functional.linear(hidden, self._projection)[:, : len(self._embeddings)].float()
