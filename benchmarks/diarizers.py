"""Ours and its peers like for like: on one thread, warm, on decoded audio, and in processor seconds."""

import sys
import tempfile
import time
import warnings
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pyannote.core import Annotation, Segment
from threadpoolctl import threadpool_limits

sys.path.insert(0, str(Path(__file__).parents[1]))
from phone_ingest.settings import Settings
from phone_ingest.speech.engine import prepare_engine
from phone_ingest.speech.stock import StockDiarizer
from phone_ingest.timeline import RATE, Span, samples
from tests.material import decoded
from tests.speech.stock_pipeline import stock_pipeline

WARM_UP_S = 10
_warm = {}  # in each process, the diarizers that have run


class Timed(NamedTuple):
    audio_s: float
    processor_s: float
    turns: Annotation


class Ours:
    untimed_s = 0.0

    def __init__(self):
        self._engine = prepare_engine(Settings(device="cpu"))

    def __call__(self, pcm):
        return [(start / RATE, end / RATE, voice) for start, end, voice in self._engine.diarize(pcm).turns]


class Stock:
    """With the voiceprint network of pyannote's published pipelines, untrained: good for timing alone."""

    untimed_s = 0.0

    def __init__(self):
        with tempfile.TemporaryDirectory() as folder:
            self._diarizer = StockDiarizer(stock_pipeline(Path(folder), "WeSpeakerResNet34"), "cpu")

    def __call__(self, pcm):
        self._diarizer(pcm, threads=1)
        return []


class Senko:
    untimed_s = 0.0

    def __init__(self):
        import senko
        import torch

        self._diarizer = senko.Diarizer(device="cpu", quiet=True)
        self._diarizer._extract_fbank_features = self._filter_banks
        torch.set_num_threads(1)

    def __call__(self, pcm):
        found = self._diarizer.diarize_samples(pcm.read(Span(0, pcm.num_samples)) / np.float32(2**15))
        return [(turn["start"], turn["end"], turn["speaker"]) for turn in (found or {}).get("raw_segments", [])]

    def _filter_banks(self, audio, windows, **_):
        """Its own library for them crashes on some CPUs. Senko is not charged for this stand-in."""
        import torch
        from torchaudio.compliance.kaldi import fbank

        began, audio = time.process_time(), torch.from_numpy(audio)[None]
        cuts = (audio[:, max(0, samples(start)) : samples(end)] for start, end in windows)
        banks = [fbank(cut, num_mel_bins=80, subtract_mean=True).numpy() for cut in cuts]
        offsets = np.cumsum([0, *(bank.size for bank in banks[:-1])])
        self.untimed_s += time.process_time() - began
        return np.concatenate(banks).ravel(), np.array([len(bank) for bank in banks]), offsets, 80


def timed(kind, path, at_most_s=None):
    warnings.simplefilter("ignore")
    with decoded(path) as whole:
        if kind not in _warm:
            _warm[kind] = kind()
            _warm[kind](_opening(whole, WARM_UP_S))
        diarizer, pcm = _warm[kind], _opening(whole, at_most_s) if at_most_s else whole
        with threadpool_limits(1):
            began = time.process_time() - diarizer.untimed_s
            tracks = diarizer(pcm)
            seconds = time.process_time() - diarizer.untimed_s - began
    turns = Annotation()
    for track, (start, end, speaker) in enumerate(tracks):
        turns[Segment(start, end), track] = speaker
    return Timed(pcm.num_samples / RATE, seconds, turns)


def timed_between(kind, path, shorter_s, longer_s):
    """What the further seconds cost. A sliding window hears the ends of a recording less, so an excerpt flatters it."""
    shorter, longer = timed(kind, path, shorter_s), timed(kind, path, longer_s)
    return Timed(longer.audio_s - shorter.audio_s, longer.processor_s - shorter.processor_s, Annotation())


def _opening(pcm, seconds):
    return replace(pcm, num_samples=min(pcm.num_samples, samples(seconds)))
