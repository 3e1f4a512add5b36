from itertools import pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from phone_ingest.records import Reason, Turn
from phone_ingest.speech.cutting import FOR_TRAINING, Aim, Cutting
from phone_ingest.speech.pauses import FRAME, Sound
from phone_ingest.speech.speakers import Diarization
from phone_ingest.timeline import RATE, Span, samples


def cut(diarization, sound, length, aim):
    cutting = Cutting(diarization, sound, length)
    return cutting.finish(cutting.units(), aim)


def clips_of(turns, seconds, *, quiet=(), beyond=(), aim=FOR_TRAINING):
    """In seconds. There is sound in the turns and `beyond` them, and none in `quiet`."""
    loud = np.zeros(round(seconds * 50), bool)
    for spans, value in (([*turns, *beyond], True), (quiet, False)):
        for start, end, *_ in spans:
            loud[round(start * 50) : round(end * 50)] = value
    # Like webrtcvad, hold on for 100 ms.
    sound = Sound(np.where(loud, -25, -70).astype("f4"), np.convolve(loud, np.ones(6))[: len(loud)] > 0)
    diarization = Diarization([Turn(samples(start), samples(end), voice) for start, end, voice in turns])
    clips, dropped = cut(diarization, sound, samples(seconds), aim)
    return [(start / RATE, end / RATE) for start, end, _ in clips], {reason for *_, reason in dropped}


def test_speech_with_no_pause_is_dropped_and_never_cut_to_length():
    assert clips_of([(1, 40, 0)], 41, quiet=[(20, 20.14)]) == ([], {Reason.NO_SPEECH, Reason.NO_PAUSE})


def test_a_long_turn_is_cut_in_its_longest_pause():
    clips, _ = clips_of([(1, 33, 0)], 34, quiet=[(14, 14.24), (17, 17.8), (19, 19.24)])
    assert clips == [(0.84, 17.16), (17.64, 33.16)]


def test_a_word_that_runs_past_the_network_s_edge_is_kept_whole():
    assert clips_of([(1, 4, 0)], 6, beyond=[(0.82, 4.18)])[0] == [(0.66, 4.34)]


def test_overlap_is_left_out_back_to_a_gap():
    clips, reasons = clips_of([(1, 6, 0), (5, 10, 1)], 11, quiet=[(4, 4.12), (5.8, 5.92), (7, 7.12)])
    assert clips == [(0.84, 4.06), (7.06, 10.16)]
    assert reasons == {Reason.NO_SPEECH, Reason.OVERLAP, Reason.NEAR_OTHER_VOICE}


def test_a_short_word_joins_its_neighbour_or_is_dropped():
    assert clips_of([(1, 1.4, 0), (2, 8, 0), (12, 12.4, 0)], 14) == (
        [(0.84, 8.16)],
        {Reason.NO_SPEECH, Reason.TOO_SHORT},
    )


def test_a_clip_does_not_reach_across_a_voice_too_faint_for_the_detector():
    assert len(clips_of([(1, 3, 0), (3.5, 4, 1), (4.5, 7, 0)], 8, quiet=[(3.5, 4)])[0]) == 2


def test_inter_pausal_units_follow_the_pause_setting():
    turns = [(1, 3, 0), (3.3, 5, 0), (5.6, 8, 0)]
    assert [len(clips_of(turns, 9, aim=Aim.inter_pausal_units(s))[0]) for s in (0.2, 0.5, 0.7)] == [3, 2, 1]


@st.composite
def recordings(draw):
    length = draw(st.integers(1, 120 * RATE))
    spans = st.tuples(st.integers(0, length), st.integers(1, 40 * RATE)).map(lambda s: Span(s[0], min(length, sum(s))))
    turns = sorted(
        Turn(*span, voice) for span, voice in draw(st.lists(st.tuples(spans, st.integers(0, 2)), max_size=8))
    )
    random, frames = np.random.default_rng(draw(st.integers(0, 99))), -(-length // FRAME)
    loud = np.repeat(np.arange(frames) % 2 == 0, random.integers(1, [90, 25] * frames)[:frames])[:frames]
    sound = Sound(np.where(loud, -25, -70).astype("f4"), loud)
    return Diarization(turns, draw(st.lists(spans, max_size=2))), sound, length


@given(recordings(), st.sampled_from([FOR_TRAINING, Aim.inter_pausal_units(0.2)]))
def test_every_sample_is_accounted_for_once_and_no_clip_has_two_voices(recording, aim):
    diarization, sound, length = recording
    clips, dropped = cut(diarization, sound, length, aim)
    pieces = sorted(piece[:2] for piece in (*clips, *dropped))
    assert (pieces[0][0], pieces[-1][1]) == (0, length)
    assert all(before[1] == after[0] for before, after in pairwise(pieces))
    for clip in clips:
        assert RATE <= clip.end - clip.start <= 30 * RATE
        for start, end, voice in diarization.turns:
            within = np.s_[max(start, clip.start) // FRAME + 1 : min(end, clip.end) // FRAME]
            assert voice == clip.voice or not sound.voiced[within].any()
