from dataclasses import replace

import numpy as np
import pytest

from phone_ingest.models.networks import load_networks
from phone_ingest.settings import Settings
from phone_ingest.speech import activity, pauses
from phone_ingest.speech.cutting import Cutting
from phone_ingest.speech.diarizer import Diarizer
from tests.material import RATE, Talk, decoded, noise, talk, tone

DEBATE = ["sara", "nicola", -0.9, "emma", "emma", "michael", 0.2, "sara", -0.7, "michael", "nicola", "nicola", "emma"]


@pytest.fixture
def hear(engine, tmp_path):
    def run(recording, engine=engine, threads=1):
        with decoded(recording.save(tmp_path / "talk.wav")) as pcm:
            diarization = engine.diarize(pcm, threads)
            cutting = Cutting(diarization, pauses.measure(pcm), pcm.num_samples)
            return diarization, cutting.finish(cutting.units(), engine.aim)[0]

    return run


def pairs(recording, turns):
    """Each true voice with each label that it was given."""
    return {(true, voice) for start, end, voice in turns for true, _ in recording.heard_in(start, end).most_common(1)}


@pytest.mark.parametrize("voices", [["emma"], ["sara", "nicola"], ["sara", "nicola", "emma", "michael"]])
def test_finds_how_many_speak_and_who(hear, voices):
    recording = talk(voices * 4)
    diarization, _ = hear(recording)
    assert pairs(recording, diarization.turns) == {(voice, label) for label, voice in enumerate(voices)}
    assert len(diarization.speakers) == len(voices)


def test_detects_overlap(hear):
    recording = talk(["sara", -1.5, "nicola"])
    first, second = hear(recording)[0].turns[:2]
    assert (first.end - second.start) / RATE == pytest.approx(1.5, abs=0.4)


@pytest.mark.parametrize("voiceprints", [True, False])
def test_clips_hold_one_voice_and_most_of_the_speech(hear, engine, voiceprints):
    recording = talk(DEBATE * 2)
    diarization, clips = hear(recording, engine if voiceprints else engine.forbidding_voiceprints())
    heard = [recording.heard_in(start, end) for start, end, _ in clips]
    assert max(voices.total() - max(voices.values()) for voices in heard) < 0.3
    assert sum(voices.total() for voices in heard) > 0.65 * recording.heard_in(0, len(recording.audio)).total()
    assert (diarization.speakers is not None) == voiceprints


def test_a_reading_is_cut_between_its_sentences(hear):
    recording = talk(["nicola"] * 18)
    _, clips = hear(recording)
    assert all(5 <= (end - start) / RATE <= 20 for start, end, _ in clips)
    for first, last, _ in recording.turns:
        assert any(start <= first and last <= end for start, end, _ in clips)


def test_inter_pausal_units_end_at_every_pause(hear, engine):
    recording = talk(["nicola"] * 6, gap=0.4)
    _, clips = hear(recording, replace(engine, settings=Settings(segmentation="ipu")))
    assert all(sum(start < last and first < end for first, last, _ in recording.turns) == 1 for start, end, _ in clips)
    assert len(clips) >= 6


def test_times_are_the_recording_s_own_and_finer_than_a_tenth_of_a_second(hear):
    recording = talk([1.44, "nicola", 10.0, "nicola"])
    _, clips = hear(recording)
    for (start, end, _), (first, last, _) in zip(clips, recording.turns, strict=True):
        assert 0 <= first - start < 0.3 * RATE
        assert 0 <= end - last < 0.4 * RATE
    assert any(start % (RATE // 10) for start, _, _ in clips)


@pytest.mark.parametrize("sound", [noise(8), noise(8).cumsum() / 200, tone(8)], ids=["white", "rumble", "tone"])
def test_noise_is_not_speech(hear, sound):
    assert hear(Talk(sound, []))[1] == []


def test_webrtcvad_alone_would_pass_noise(tmp_path):
    with decoded(Talk(noise(8, 0.2), []).save(tmp_path / "noise.wav")) as pcm:
        assert pauses.measure(pcm).voiced.mean() > 0.5


@pytest.mark.parametrize("length", [1, 100, 359, 361, RATE + 7])
def test_a_recording_shorter_than_a_frame_or_a_window_is_padded(hear, length):
    diarization, _ = hear(Talk(talk([0.0, "sara"]).audio[2_000:][:length], []))
    assert all(0 <= start < end <= length for start, end, _ in diarization.turns)
    assert bool(diarization.turns) == (length > RATE)


def test_a_failing_detector_is_an_error_and_not_silence(hear, monkeypatch):
    monkeypatch.setattr(pauses, "FRAME", 1_600)
    with pytest.raises(Exception, match="Error while processing frame"):
        hear(talk(["sara"]))


def test_a_very_quiet_recording_gives_the_same_clips(hear):
    recording = talk(["sara", "nicola"] * 2)
    _, clips = hear(recording)
    _, quiet = hear(Talk(recording.audio / 30, []))
    np.testing.assert_allclose(quiet, clips, atol=0.15 * RATE)


def test_the_result_does_not_depend_on_the_threads(hear):
    assert hear(talk(DEBATE), threads=1)[1] == hear(talk(DEBATE), threads=3)[1]


def test_a_speaker_who_returns_after_a_long_time_keeps_their_label(hear, monkeypatch):
    monkeypatch.setattr("phone_ingest.speech.clustering.BLOCK", 20)
    recording = talk(["sara"] * 3 + ["nicola", "michael"] * 40 + ["sara"] * 3)
    assert pairs(recording, hear(recording)[0].turns) == {("sara", 0), ("nicola", 1), ("michael", 2)}


def test_the_networks_get_bounded_batches_and_hear_little_twice(engine, tmp_path):
    class Metered:
        def __init__(self, network):
            self.network, self.batch_size, self.sizes = network, network.batch_size, []

        def __call__(self, batch):
            self.sizes.append(batch.size)
            return self.network(batch)

    networks = load_networks("cpu", engine.segmentation_model.path, engine.voiceprint_model.path)
    segmentation, voiceprints = Metered(networks.segmentation), Metered(networks.voiceprints)
    with decoded(talk(DEBATE * 6).save(tmp_path / "talk.wav")) as pcm:
        turns = Diarizer(replace(networks, segmentation=segmentation, voiceprints=voiceprints))(pcm).turns
    assert max(segmentation.sizes + voiceprints.sizes) <= 4 * activity.WINDOW
    assert sum(segmentation.sizes) < 1.35 * pcm.num_samples
    assert sum(voiceprints.sizes) < 0.5 * sum(end - start for start, end, _ in turns)
