import numpy as np
import pytest
import soxr

from phone_ingest.audio.fingerprint import TIME_BITS
from phone_ingest.pipeline.maintaining.audit import lineage
from phone_ingest.pipeline.processing import echoes
from phone_ingest.records import Decision, Reason
from phone_ingest.store.store import Store
from tests.invented import Invented
from tests.material import RATE, Release, encoded, talk

SHARED = ["sara", "nicola"] * 4


@pytest.fixture(autouse=True)
def finding_duplicates(monkeypatch):
    monkeypatch.delenv("PHONE_INGEST_FIND_DUPLICATES")


@pytest.fixture
def upload(tmp_path):
    """The same talk, trimmed, quieter and re-encoded, with two new sentences after it."""
    recording = talk([*SHARED, "emma", "emma"])
    audio = soxr.resample(recording.audio[recording.turns[1][0] - 5_123 :] / 2, RATE, 44_100)
    (tmp_path / "upload.mp3").write_bytes(encoded(audio, 44_100, "mp3", "libmp3lame"))
    return tmp_path / "upload.mp3"


def seconds_from(store, path):
    fragments = lineage(Store(str(store))).to_pylist()
    return sum(f["end_s"] - f["start_s"] for f in fragments if f["origin"] == str(path))


@pytest.mark.parametrize("same_night", [True, False])
def test_only_what_is_new_in_a_copy_is_released(build, upload, tmp_path, same_night):
    first = talk(SHARED).save(tmp_path / "first.flac")
    if not same_night:
        build(first)
    summary = build(tmp_path)
    assert seconds_from(tmp_path / "store", first) > 30
    assert 7 < seconds_from(tmp_path / "store", upload) < 12
    assert summary.hours_out == pytest.approx(
        sum(r["num_samples"] for r in Release(tmp_path / "store").rows.values()) / RATE / 3600
    )
    assert Reason.DUPLICATE in summary.hours_lost


def test_the_copy_with_the_better_rights_is_kept_for_as_long_as_it_has_them(build, upload, tmp_path):
    build(first := talk(SHARED).save(tmp_path / "first.flac"), license=None)
    build(upload)
    assert seconds_from(tmp_path / "store", first) < 6 < 30 < seconds_from(tmp_path / "store", upload)
    build(upload, license=None)
    assert seconds_from(tmp_path / "store", first) > 30


def test_other_words_in_the_same_voices_are_no_copy(build, tmp_path):
    recording = talk(["sara", "nicola"] * 6)
    middle = recording.turns[6][0] - 3_000
    for name, half in (("a", recording.audio[:middle]), ("b", recording.audio[middle:])):
        (tmp_path / f"{name}.flac").write_bytes(encoded(half, RATE, "flac", "flac"))
    assert Reason.DUPLICATE not in build(tmp_path).hours_lost


def test_a_series_opening_is_released_at_most_once_and_its_echoes_grow_no_faster_than_the_series(tmp_path, monkeypatch):
    monkeypatch.setattr(echoes, "MOST_COPIES", 3)
    world, frames = Invented(tmp_path, least_hours=10), np.arange(100, 201, 10)
    # With the clips near it that are cut alike, the opening is three of an episode's five.
    marks = tuple((np.arange(len(frames)) << TIME_BITS | frames).tolist())
    for night in range(8):
        for episode in range(3):
            world.add([3 * night + episode], clips=5, text=False)
        world._analyses = [analysis.model_copy(update={"marks": marks}) for analysis in world._analyses]
        world.store.catalogue.echoes.put(echoes.find_echoes(world.store, world._analyses))
        world.commit()
    assert len(world.store.catalogue.echoes.read()) <= 4 * 24
    assert len(world.release()["train"]) == 3 + 2 * 24
    world.store.catalogue.decisions.put([Decision(subject="https://example.org/13", act="refused", by="s")])
    assert len(world.release()["train"]) == 2 * 23
