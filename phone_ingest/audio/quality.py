"""What a trainer may want to filter a clip on."""

import numpy as np
from numpy.typing import NDArray

from phone_ingest.audio.pcm import FULL_SCALE
from phone_ingest.records import Quality
from phone_ingest.timeline import RATE, Floats

FFT_SIZE, STEP = 512, 256
HERTZ = np.fft.rfftfreq(FFT_SIZE, 1 / RATE)
_WINDOW = np.hanning(FFT_SIZE).astype(np.float32)
BAND_EDGE_DB = 25  # a fall within 500 Hz that no voice makes, and a filter does


def spectrogram(audio: NDArray[np.int16]) -> Floats:
    """Power by frame and frequency. A frame's sum is its mean square, with full scale at 1."""
    frames = np.lib.stride_tricks.sliding_window_view(audio.astype(np.float32) / FULL_SCALE, FFT_SIZE)[::STEP]
    spectrum = np.fft.rfft(frames * _WINDOW)
    return np.asarray((spectrum.real**2 + spectrum.imag**2) * (2 / FFT_SIZE / (_WINDOW @ _WINDOW)) + 1e-16, np.float32)


def measure_quality(audio: NDArray[np.int16], power: Floats) -> Quality:
    frames = np.sort(power[:, 2:].sum(1))  # an offset or a rumble below 60 Hz is not heard
    noise = frames[: max(1, len(frames) // 10)].mean()
    return Quality(
        snr_db=round(float(10 * np.log10(max(frames.mean() - noise, noise / 100) / noise)), 1),
        loudness_lufs=round(_loudness(power), 1),
        clipping=round(_clipping(audio), 4),
        bandwidth_hz=_bandwidth(power),
    )


def is_unusable(quality: Quality) -> bool:
    return quality.snr_db < 0 or quality.clipping > 0.25 or quality.bandwidth_hz < 1_500


def _k_weighting() -> Floats:
    """ITU-R BS.1770's two filters, whose coefficients are given at 48 kHz."""
    z = np.exp(2j * np.pi * HERTZ / 48_000)
    shelf = np.polyval([1.53512486, -2.69169619, 1.19839281], z) / np.polyval([1, -1.69065929, 0.73248077], z)
    high_pass = np.polyval([1, -2, 1], z) / np.polyval([1, -1.99004745, 0.99007225], z)
    return np.asarray(abs(shelf * high_pass) ** 2, np.float32)


_K_WEIGHTING = _k_weighting()


def _loudness(power: Floats) -> float:
    blocks = np.convolve(power @ _K_WEIGHTING, np.full(25, 1 / 25), "valid")  # of 400 ms
    return float(-0.691 + 10 * np.log10(blocks[blocks >= blocks.mean() / 10].mean()))


def _clipping(audio: NDArray[np.int16]) -> float:
    """The share of samples in flat tops, wherever a later gain has left the ceiling."""
    level = abs(audio.astype(np.int32))
    at_top = level >= 0.98 * level.max()
    return float(np.mean(at_top[:-2] & at_top[1:-1] & at_top[2:]))


def _bandwidth(power: Floats) -> int:
    """Where a filter cut it off, or where it sinks to the last bit: not what its sample rate claims."""
    level = 10 * np.log10(power.mean(0))
    highest_above = np.maximum.accumulate(level[::-1])[::-1]
    reach = round(500 / HERTZ[1])
    cliffs = np.flatnonzero(highest_above[:-reach] - highest_above[reach:] >= BAND_EDGE_DB)
    top = cliffs[-1] if len(cliffs) else np.flatnonzero(highest_above >= level.max() - 70)[-1]
    return int(round(HERTZ[top], -2))
