import pytest

from phone_ingest.records import Turn
from phone_ingest.speech import language
from phone_ingest.timeline import samples

CLIP = samples(10)


@pytest.fixture
def sift(monkeypatch):
    """Given each model's belief in each clip of one voice: the clips found foreign, and those that each model heard."""

    def run(quick, careful):
        heard = {"quick": [], "careful": []}

        def beliefs(pcm, clips, wanted, model):
            numbers = [clip.start // CLIP for clip in clips]
            heard[model] += numbers
            return [(quick if model == "quick" else careful)[number] for number in numbers]

        monkeypatch.setattr(language, "_beliefs", beliefs)
        clips = [Turn(number * CLIP, (number + 1) * CLIP, 0) for number in range(len(quick))]
        foreign = language.foreign_clips(None, clips, "it", "quick", lambda: "careful")
        return [clip.start // CLIP for clip in foreign], heard["quick"], heard["careful"]

    return run


def test_a_voice_that_is_plainly_in_the_language_is_only_sampled(sift):
    assert sift([0.95] * 9, []) == ([], [0, 8], [])


def test_a_lone_clip_needs_a_second_opinion(sift):
    assert sift([0.95], [0.01]) == ([0], [0], [0])


def test_a_weak_probe_is_closed_in_on(sift):
    assert sift([0.99] * 8 + [0.6], [0.6] * 9) == ([], [0, 8, 4, 6, 7], [8])


@pytest.mark.parametrize("last", [0.0, 0.6], ids=["foreign", "weak"])
def test_a_change_of_language_that_a_probe_meets_is_tested_clip_by_clip(sift, last):
    beliefs = [0.99, 0.99, 0.0, 0.99, 0.0, 0.99, 0.0, 0.99, last]
    assert sift(beliefs, beliefs)[0] == [number for number, belief in enumerate(beliefs) if not belief]
