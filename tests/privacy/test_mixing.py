import io
from itertools import pairwise

import numpy as np
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from phone_ingest.audio.pcm import to_flac, to_int16
from phone_ingest.privacy.disguise import disguised
from phone_ingest.privacy.mixing import GAP, Fragment, arrange, recomposed, starts
from phone_ingest.privacy.treatment import Treatment
from phone_ingest.records import Brief, Protection, Turn
from tests.material import RATE, noise, sentences

RANDOMIZING = Brief(protection=Protection.RANDOMIZE)


@given(st.lists(st.tuples(st.sampled_from("abc"), st.integers(RATE, 6 * RATE)), max_size=80), st.randoms())
def test_samples_have_their_length_and_never_hold_neighbours(drawn, random):
    fragments = [Fragment(recording, start, length) for start, (recording, length) in enumerate(drawn)]
    random.shuffle(fragments)
    samples = arrange(fragments)
    homes = {fragment: number for number, sample in enumerate(samples) for fragment in sample}
    assert len(homes) == sum(map(len, samples))
    assert all(10 * RATE <= sum(f.length + GAP for f in sample) - GAP <= 20 * RATE for sample in samples)
    assert not any(a.recording == b.recording and homes[a] == homes[b] for a, b in pairwise(sorted(homes)))


def test_hardly_a_fragment_is_left_over():
    draws = np.random.default_rng(0)
    fragments = [Fragment("abc"[n % 3], n, draws.integers(RATE, 6 * RATE)) for n in draws.permutation(60)]
    assert sum(map(len, arrange(fragments))) >= 58


@given(st.lists(st.integers(1, 3_000), min_size=2, max_size=5))
def test_recomposing_moves_no_sample(lengths):
    parts = [np.full(length, number + 1, np.int16) for number, length in enumerate(lengths)]
    whole = soundfile.read(io.BytesIO(recomposed([to_flac(part) for part in parts])), dtype="int16")[0]
    assert all(
        np.array_equal(whole[at : at + len(part)], part) for at, part in zip(starts(lengths), parts, strict=True)
    )
    assert np.count_nonzero(whole) == sum(lengths)


def test_a_tenth_is_discarded_and_the_secret_says_which():
    fragments = [Turn(n, n + 1, 0) for n in range(200)]
    one, again, other = (Treatment(RANDOMIZING, seed).discarded(fragments) for seed in ("a1", "a1", "b2"))
    assert (len(one), one) == (20, again)
    assert one != other


@given(st.integers(RATE, 6 * RATE) | st.just(6 * RATE), st.integers(0, 10**9))
def test_a_treated_fragment_stays_within_six_seconds_and_starts_and_ends_in_silence(length, start):
    treated = Treatment(RANDOMIZING, "a1").apply(to_int16(noise(6)[:length]), start)
    assert 0.87 * length <= len(treated) <= min(1.13 * length, 6 * RATE)
    assert treated[0] == treated[-1] == 0


def test_disguise_changes_nothing_at_a_coefficient_of_one_and_otherwise_keeps_length_and_level():
    speech = sentences("nicola")[0]
    assert abs(disguised(speech, 1) - speech).max() < 1e-3
    changed = disguised(speech, 0.8)
    assert len(changed) == len(speech)
    assert 0.7 < changed.std() / speech.std() < 1.2
    assert np.corrcoef(changed, speech)[0, 1] < 0.8
    assert not disguised(np.zeros(RATE, np.float32), 0.8).any()
