"""A decoded recording, kept on disk so that memory does not grow with its length."""

import hashlib
import io
import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np
import soundfile
from numpy.typing import NDArray

from phone_ingest.timeline import RATE, Floats, Span

FULL_SCALE = 2**15
USUAL_RMS = 0.05


@dataclass(frozen=True)
class Pcm:
    """16 kHz mono samples. Threads may read at the same time."""

    file: BinaryIO
    num_samples: int
    rms: float
    channel: int | None = None

    def read(self, span: Span) -> NDArray[np.int16]:
        """The samples as they were recorded, with zeros past the end."""
        data = os.pread(self.file.fileno(), 2 * span.length, 2 * span.start)
        return np.frombuffer(data.ljust(2 * span.length, b"\0"), np.int16)

    def levelled(self, spans: Sequence[Span]) -> Floats:
        """Spans of one length as rows, with a quiet recording raised to the level that detectors expect."""
        gain = np.float32(max(1, USUAL_RMS / max(self.rms, 1 / FULL_SCALE)) / FULL_SCALE)
        return np.stack([self.read(span) for span in spans]) * gain

    def sha256(self) -> str:
        found = hashlib.sha256()
        for start in range(0, self.num_samples, 60 * RATE):
            found.update(self.read(Span(start, min(start + 60 * RATE, self.num_samples))).data)
        return found.hexdigest()


def to_flac(audio: NDArray[np.int16]) -> bytes:
    encoded = io.BytesIO()
    soundfile.write(encoded, audio, RATE, format="FLAC")
    return encoded.getvalue()


def to_int16(audio: Floats) -> NDArray[np.int16]:
    return np.rint(audio * FULL_SCALE).clip(-FULL_SCALE, FULL_SCALE - 1).astype(np.int16)
