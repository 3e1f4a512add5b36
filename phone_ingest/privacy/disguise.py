"""McAdams' voice disguise: the angle of each resonance of the vocal tract is raised to a power."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from phone_ingest.timeline import Floats

Doubles = NDArray[np.float64]
FRAME, HOP, ORDER, FFT_SIZE = 320, 160, 20, 1024
COEFFICIENTS = 0.7, 0.85
_WINDOW = np.sqrt(np.hanning(FRAME + 1)[:-1])


def disguised(audio: Floats, coefficient: float) -> Floats:
    """Of the same length, and frame by frame of the same energy."""
    frames = sliding_window_view(np.pad(audio, (HOP, FRAME)), FRAME)[::HOP] * _WINDOW
    spectra = np.fft.rfft(frames, FFT_SIZE)
    tracts = _predictors(np.fft.irfft(abs(spectra) ** 2)[:, : ORDER + 1])
    response = np.fft.rfft(tracts, FFT_SIZE) / np.fft.rfft(_moved(tracts, coefficient), FFT_SIZE)
    changed = np.fft.irfft(spectra * response)[:, :FRAME]
    changed *= _WINDOW * np.sqrt((frames**2).sum(1) / ((changed**2).sum(1) + 1e-20))[:, None]
    return np.asarray((changed[:-1, HOP:] + changed[1:, :HOP]).ravel()[: len(audio)], np.float32)


def _predictors(correlations: Doubles) -> Doubles:
    """Linear prediction. A trace of noise keeps it stable on silence."""
    lags = np.array([[abs(row - column) for column in range(ORDER)] for row in range(ORDER)])
    floor = (1e-6 * correlations[:, :1, None] + 1e-12) * np.eye(ORDER)
    weights = np.linalg.solve(correlations[:, lags] + floor, -correlations[:, 1:, None])[..., 0]
    return np.pad(weights, ((0, 0), (1, 0)), constant_values=1)


def _moved(tracts: Doubles, coefficient: float) -> Doubles:
    companions = np.tile(np.eye(ORDER, k=-1), (len(tracts), 1, 1))
    companions[:, 0] = -tracts[:, 1:]
    poles = np.linalg.eigvals(companions)
    angles = np.angle(poles)
    poles = np.where(poles.imag == 0, poles, abs(poles) * np.exp(1j * np.sign(angles) * abs(angles) ** coefficient))
    moved = np.zeros(tracts.shape, complex)
    moved[:, 0] = 1
    for pole in poles.T:
        moved[:, 1:] -= pole[:, None] * moved[:, :-1]
    return moved.real
