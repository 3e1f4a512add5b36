import json

import pytest

from phone_ingest.errors import PhoneError
from phone_ingest.records import Turn
from phone_ingest.settings import Settings
from phone_ingest.speech.engine import prepare_engine
from phone_ingest.speech.stock import checked_turns
from tests.material import RATE, Release, talk
from tests.speech.stock_pipeline import stock_pipeline


@pytest.fixture(scope="module")
def pipeline(tmp_path_factory):
    return stock_pipeline(tmp_path_factory.mktemp("pipeline"), "XVectorMFCC")


def test_a_stock_pipeline_builds_a_release(build, pipeline, tmp_path):
    path = talk(["sara"] * 3).save(tmp_path / "in/reading.wav")
    summary = build(path, settings=Settings(diarizer="pyannote", pyannote_pipeline=pipeline))
    assert summary.hours_out > 0.8 * summary.hours_in
    assert None not in Release(tmp_path / "store").column("speaker_id")
    (result,) = (tmp_path / "store/private/results").rglob("*.json")
    assert json.loads(result.read_text())["recipe"]["engine"] == f"pyannote:{pipeline}"


def test_a_pipeline_that_cannot_be_loaded_stops_the_run_before_any_work(tmp_path):
    with pytest.raises(PhoneError, match="cannot load the pyannote pipeline"):
        prepare_engine(Settings(diarizer="pyannote", pyannote_pipeline=str(tmp_path)))


def test_a_stock_pipeline_is_not_used_where_voiceprints_are_forbidden():
    assert not prepare_engine(Settings(diarizer="pyannote", voiceprints=False)).is_stock


def test_a_turn_that_ends_just_after_the_audio_is_clamped():
    assert checked_turns([(1.44, 5.01, "B"), (5.0, 5.01, "A")], 5 * RATE) == [Turn(23_040, 5 * RATE, 0)]


def test_a_turn_that_ends_long_after_the_audio_is_refused():
    with pytest.raises(PhoneError, match="ends a turn at 8"):
        checked_turns([(1, 8, "A")], 5 * RATE)
