"""Whisper through CTranslate2: it names a language, writes what it hears, and times and scores a given text."""

import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from phone_ingest.models.device import Device
from phone_ingest.timeline import RATE, Floats, Span

WINDOW = 30 * RATE
FFT_SIZE, STEP = 400, 160
MOST_TOKENS = 440
Encoded = Any  # a batch, as the encoder leaves it


class Scored(NamedTuple):
    """A word of a given text: samples into its window, and how likely the model finds each of its tokens."""

    start: int
    end: int
    log_probabilities: tuple[float, ...]


class Whisper:
    def __init__(self, folder: Path, device: Device, threads: int) -> None:
        import ctranslate2
        from tokenizers import Tokenizer

        self._as_tensor = ctranslate2.StorageView.from_array
        precision = "int8" if device == "cpu" else "int8_float16"
        self._model = ctranslate2.models.Whisper(str(folder), device, compute_type=precision, intra_threads=threads)
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self.batch_size = 8 if device == "cpu" else 32

    def encode(self, windows: Sequence[Floats], length: int = WINDOW) -> Encoded:
        """Less than a whole window is cheaper, and enough to tell a language."""
        features = np.stack(
            [_log_mel(np.pad(w[:length], (0, max(0, length - len(w)))), self._model.n_mels) for w in windows]
        )
        return self._model.encode(self._as_tensor(np.ascontiguousarray(features)))

    def languages(self, encoded: Encoded) -> list[dict[str, float]]:
        return [{token.strip("<|>"): share for token, share in found} for found in self._model.detect_language(encoded)]

    def transcribe(self, encoded: Encoded, language: str) -> list[list[str]]:
        prompts = [self._start(language) + self._tokens("<|notimestamps|>")] * encoded.shape[0]
        results = self._model.generate(encoded, prompts, beam_size=1, max_length=MOST_TOKENS)
        return [self._tokenizer.decode(result.sequences_ids[0]).split() for result in results]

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

    def _tokens(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text, add_special_tokens=False).ids)

    def _start(self, language: str) -> list[int]:
        return self._tokens(f"<|startoftranscript|><|{language}|><|transcribe|>")


def _words(result: Any, spans: Sequence[Span]) -> list[Scored]:
    token_of, frame_of = np.array(result.alignments).reshape(-1, 2).T
    firsts = np.minimum(np.searchsorted(token_of, np.arange(MOST_TOKENS + 1)), len(frame_of) - 1)
    times, scores = (frame_of[firsts] * 2 * STEP).tolist(), np.log(np.maximum(result.text_token_probs, 1e-12)).tolist()
    return [Scored(times[start], times[end], tuple(scores[start:end])) for start, end in spans]


def _log_mel(audio: Floats, bands: int) -> Floats:
    frames = np.lib.stride_tricks.sliding_window_view(np.pad(audio, FFT_SIZE // 2, "reflect"), FFT_SIZE)[::STEP][:-1]
    spectrum = abs(np.fft.rfft(frames * np.hanning(FFT_SIZE + 1)[:-1].astype(np.float32))) ** 2
    levels = np.log10(np.maximum(_mel_filters(bands) @ spectrum.T, 1e-10))
    return np.asarray((np.maximum(levels, levels.max() - 8) + 4) / 4, np.float32)


@cache
def _mel_filters(bands: int) -> Floats:
    """Slaney's scale: linear to 1 kHz, which is 15 mels, and logarithmic above."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(RATE / 2000) / step, bands + 2)
    edges = np.where(mels < 15, mels * 1000 / 15, 1000 * np.exp(step * (mels - 15)))
    bins = np.fft.rfftfreq(FFT_SIZE, 1 / RATE)
    return np.array(
        [np.interp(bins, edges[n : n + 3], [0, 2 / (edges[n + 2] - edges[n]), 0]) for n in range(bands)], np.float32
    )
