"""What a worker does to a protected recording's clips. Every draw follows from a secret seed and the clip."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import soxr
from numpy.typing import NDArray

from phone_ingest.audio.pcm import FULL_SCALE, USUAL_RMS, to_int16
from phone_ingest.privacy.disguise import COEFFICIENTS, disguised
from phone_ingest.privacy.mixing import LONGEST_FRAGMENT
from phone_ingest.records import Brief, Turn
from phone_ingest.timeline import RATE, Floats, samples

DISCARDED = 0.1  # of the fragments
FADE = samples(0.02)
STRETCH = 1 / 8  # about as far as trainers perturb speed themselves; with less, voiceprints still show the order
BANDS, COLOUR_DB = 8, 6


@dataclass(frozen=True)
class Treatment:
    brief: Brief
    seed: str

    def discarded(self, fragments: Sequence[Turn]) -> set[Turn]:
        """With some gone, one cannot tell whether a fragment's successor is there to be found."""
        if not self.brief.protection.randomizes:
            return set()
        draws = self._draws(-1)
        count = int(DISCARDED * len(fragments) + draws.random())
        return {fragments[index] for index in draws.permutation(len(fragments))[:count]}

    def apply(self, audio: NDArray[np.int16], start: int) -> NDArray[np.int16]:
        if not (self.brief.disguise or self.brief.protection.randomizes):
            return audio
        draws, sound = self._draws(start), np.asarray(audio / FULL_SCALE, np.float32)
        if self.brief.disguise:
            sound = disguised(sound, draws.uniform(*COEFFICIENTS))
        if self.brief.protection.randomizes:
            sound = without_context(sound, draws)
        return to_int16(sound / max(1, abs(sound).max()))

    def _draws(self, start: int) -> np.random.Generator:
        return np.random.default_rng([int(self.seed, 16), start + 1])


def without_context(sound: Floats, draws: np.random.Generator) -> Floats:
    """Blurs what neighbours in a recording have in common: pitch, colour, level, and the edge that they shared."""
    stretch = draws.uniform(1 - STRETCH, min(1 + STRETCH, max(1, LONGEST_FRAGMENT / (len(sound) + 1))))
    sound = _coloured(soxr.resample(sound - sound.mean(), RATE, RATE * stretch), draws)
    edges = np.minimum(np.arange(len(sound)), np.arange(len(sound))[::-1])
    return np.asarray(sound * np.minimum(1, edges / FADE) * (USUAL_RMS / (sound.std() + 1e-9)), np.float32)


def _coloured(sound: Floats, draws: np.random.Generator) -> Floats:
    """Through a smooth random equalizer, with its bands evenly spaced in pitch."""
    size = 2 ** (len(sound) + FADE).bit_length()
    mels = np.log1p(np.fft.rfftfreq(size, 1 / RATE) / 700)
    gains_db = np.interp(mels, np.linspace(0, mels[-1], BANDS), draws.uniform(-COLOUR_DB, COLOUR_DB, BANDS))
    return np.asarray(np.fft.irfft(np.fft.rfft(sound, size) * 10 ** (gains_db / 20))[: len(sound)], np.float32)
