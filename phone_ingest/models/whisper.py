"""Whisper: it names a language, writes what it hears, and times and scores a given text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from phone_ingest.models.card import Card
from phone_ingest.models.device import Device, card_of
from phone_ingest.models.keeper import Model
from phone_ingest.timeline import RATE, Floats, Span

WINDOW = 30 * RATE
FFT_SIZE, STEP = 400, 160
MOST_TOKENS = 440
Encoded = Any  # a batch, as the encoder leaves it


class Aligned(NamedTuple):
    """For each token of a text. The end of the text has a frame too."""

    first_frames: list[int]
    probabilities: list[float]


class Scored(NamedTuple):
    """A word of a given text: samples into its window, and how likely the model finds each of its tokens."""

    start: int
    end: int
    log_probabilities: tuple[float, ...]


class Whisper:
    def __init__(self, folder: Path, device: Device | Card, threads: int) -> None:
        card, self._folder = card_of(device), folder
        self._model = _OnCard(card, folder) if card else _OnCpu(folder, threads)
        self.batch_size = 32 if card else 8

    def encode(self, windows: Sequence[Floats], length: int = WINDOW) -> Encoded:
        """Less than a whole window is cheaper, and enough to tell a language."""
        return self._model.encode([window[:length] for window in windows], length)

    def languages(self, encoded: Encoded) -> list[dict[str, float]]:
        return [{token.strip("<|>"): share for token, share in found} for found in self._model.languages(encoded)]

    def transcribe(self, encoded: Encoded, language: str) -> list[list[str]]:
        prompt = self._start(language) + self._tokens("<|notimestamps|>")
        return [self._tokenizer.decode(tokens).split() for tokens in self._model.generate(encoded, prompt)]

    def score(
        self, encoded: Encoded, language: str, texts: Sequence[Sequence[str]], lengths: Sequence[int]
    ) -> list[list[Scored]]:
        """For each window, its words as far as they fit the decoder."""
        tokens: list[list[int]] = [[] for _ in texts]
        letters: list[list[Span]] = [[] for _ in texts]
        for words, sequence, spans in zip(texts, tokens, letters, strict=True):
            for word in words:
                # Closing punctuation takes up the pause after it, and is anyone's guess: it counts for neither.
                bare = re.sub(r"(?<=\w)\W+$", "", word)
                spoken, closing = self._tokens(f" {bare}"), self._tokens(word[len(bare) :])
                if len(sequence) + len(spoken) + len(closing) > MOST_TOKENS:
                    break
                spans.append(Span(len(sequence), len(sequence) + len(spoken)))
                sequence += spoken + closing
        tokens = [sequence or self._tokens(".") for sequence in tokens]
        results = self._model.align(encoded, self._start(language), tokens, [length // STEP for length in lengths])
        return [_words(result, spans) for result, spans in zip(results, letters, strict=True)]

    @cached_property
    def _tokenizer(self) -> Any:
        from tokenizers import Tokenizer

        return Tokenizer.from_file(str(self._folder / "tokenizer.json"))

    def _tokens(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text, add_special_tokens=False).ids)

    def _start(self, language: str) -> list[int]:
        return self._tokens(f"<|startoftranscript|><|{language}|><|transcribe|>")


class _OnCpu:
    def __init__(self, folder: Path, threads: int) -> None:
        import ctranslate2

        self._as_tensor = ctranslate2.StorageView.from_array
        self._model = ctranslate2.models.Whisper(str(folder), "cpu", compute_type="int8", intra_threads=threads)

    def encode(self, windows: Sequence[Floats], length: int) -> Encoded:
        features = np.stack([_log_mel(np.pad(w, (0, length - len(w))), self._model.n_mels) for w in windows])
        return self._model.encode(self._as_tensor(np.ascontiguousarray(features)))

    def languages(self, encoded: Encoded) -> list[list[tuple[str, float]]]:
        return list(self._model.detect_language(encoded))

    def generate(self, encoded: Encoded, prompt: list[int]) -> list[list[int]]:
        results = self._model.generate(encoded, [prompt] * encoded.shape[0], beam_size=1, max_length=MOST_TOKENS)
        return [result.sequences_ids[0] for result in results]

    def align(self, encoded: Encoded, start: list[int], texts: list[list[int]], frames: list[int]) -> list[Aligned]:
        found = []
        for text, result in zip(texts, self._model.align(encoded, start, texts, frames), strict=True):
            token_of, frame_of = np.array(result.alignments).reshape(-1, 2).T
            firsts = np.minimum(np.searchsorted(token_of, np.arange(len(text) + 1)), len(frame_of) - 1)
            found.append(Aligned(frame_of[firsts].tolist(), result.text_token_probs))
        return found


@dataclass(frozen=True)
class _OnCard:
    """CTranslate2's wheel is built for another CUDA than PyTorch's, so PyTorch runs its weights there."""

    card: Card
    folder: Path

    def encode(self, windows: Sequence[Floats], length: int) -> Encoded:
        return self._run("encode", windows, holds=True, length=length)

    def languages(self, encoded: Encoded) -> list[list[tuple[str, float]]]:
        return list(self._run("languages", encoded))

    def generate(self, encoded: Encoded, prompt: list[int]) -> list[list[int]]:
        return list(self._run("generate", encoded, prompt=prompt))

    def align(self, encoded: Encoded, start: list[int], texts: list[list[int]], frames: list[int]) -> list[Aligned]:
        return list(self._run("align", encoded, texts, frames, start=start))

    def _run(self, method: str, *columns: Any, **options: Any) -> Any:
        model = Model("phone_ingest.models.torch_whisper:TorchWhisper", self.folder)
        return self.card.run(model, method, *columns, **options)


def _words(aligned: Aligned, spans: Sequence[Span]) -> list[Scored]:
    times = [frame * 2 * STEP for frame in aligned.first_frames]
    scores = np.log(np.maximum(aligned.probabilities, 1e-12)).tolist()
    return [Scored(times[start], times[end], tuple(scores[start:end])) for start, end in spans]


def _log_mel(audio: Floats, bands: int) -> Floats:
    frames = np.lib.stride_tricks.sliding_window_view(np.pad(audio, FFT_SIZE // 2, "reflect"), FFT_SIZE)[::STEP][:-1]
    spectrum = abs(np.fft.rfft(frames * np.hanning(FFT_SIZE + 1)[:-1].astype(np.float32))) ** 2
    levels = np.log10(np.maximum(mel_filters(bands) @ spectrum.T, 1e-10))
    return np.asarray((np.maximum(levels, levels.max() - 8) + 4) / 4, np.float32)


@cache
def mel_filters(bands: int) -> Floats:
    """Slaney's scale: linear to 1 kHz, which is 15 mels, and logarithmic above."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(RATE / 2000) / step, bands + 2)
    edges = np.where(mels < 15, mels * 1000 / 15, 1000 * np.exp(step * (mels - 15)))
    bins = np.fft.rfftfreq(FFT_SIZE, 1 / RATE)
    return np.array(
        [np.interp(bins, edges[n : n + 3], [0, 2 / (edges[n + 2] - edges[n]), 0]) for n in range(bands)], np.float32
    )
