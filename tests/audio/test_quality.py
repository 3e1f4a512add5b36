import numpy as np
import pytest
import soxr

from phone_ingest.audio.pcm import to_int16
from phone_ingest.audio.quality import is_unusable, measure_quality, spectrogram
from tests.material import RATE, noise, talk, tone

SPEECH = talk(["nicola", "sara"]).audio


def quality(audio):
    return measure_quality(samples := to_int16(audio), spectrogram(samples))


@pytest.mark.parametrize("snr_db", [5, 15, 25])
def test_snr_follows_the_noise_added(snr_db):
    noisy = SPEECH + noise(len(SPEECH) / RATE, SPEECH.std() / 10 ** (snr_db / 20))
    assert quality(noisy).snr_db == pytest.approx(snr_db, abs=2)


def test_a_tone_has_the_loudness_that_the_standard_gives_it():
    assert quality(tone(3, 997)).loudness_lufs == pytest.approx(-3.01 + 20 * np.log10(0.3), abs=0.2)


def test_clipping_is_seen_even_after_the_volume_was_lowered():
    assert quality(SPEECH).clipping < 0.001 < 0.01 < quality((SPEECH * 12).clip(-1, 1) / 3).clipping


@pytest.mark.parametrize("rate", [4_000, 8_000, 11_025])
def test_bandwidth_is_what_is_left_of_the_original_rate(rate):
    assert quality(soxr.resample(soxr.resample(SPEECH, RATE, rate), rate, RATE)).bandwidth_hz == pytest.approx(
        rate / 2, abs=400
    )


def test_only_ruined_sound_is_unusable():
    assert not is_unusable(quality(SPEECH + noise(len(SPEECH) / RATE, 0.02)))
    assert is_unusable(quality((SPEECH * 300).clip(-1, 1)))
    assert is_unusable(quality(SPEECH + noise(len(SPEECH) / RATE, 0.2)))
