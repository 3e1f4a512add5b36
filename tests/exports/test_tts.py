import numpy as np
import pytest
import soundfile
import soxr

from phone_ingest.pipeline.maintaining.audit import lineage
from phone_ingest.records import Protection
from phone_ingest.store.store import Store
from tests.exports.conftest import HISS_HZ, keys_in
from tests.material import RATE, Release


@pytest.fixture(scope="module")
def rows(built):
    """With each clip's origin and times."""
    released = Release(built / "store").rows | Release(built / "store", "internal").rows
    return {f["key"]: released[f["key"]] | f for f in lineage(Store(str(built / "store"))).to_pylist()}


def speaker(rows, **like):
    return next(row["speaker_id"] for row in rows.values() if like.items() <= row.items())


@pytest.mark.parametrize(("sex", "channel"), [("female", 0), ("male", 1)])
def test_clips_are_cut_from_their_speaker_s_channel_at_their_exact_times(export, built, rows, sex, channel, caplog):
    out = export("tts", "--speaker", who := speaker(rows, sex=sex))
    original = soxr.resample(soundfile.read(built / "open/dialogue.wav")[0][:, channel], 44_100, 24_000)
    listed = [line.split("|") for line in (out / "metadata.csv").read_text().splitlines()]
    assert {key for key, *_ in listed} == {
        k for k, r in rows.items() if r["speaker_id"] == who and "dialogue" in r["origin"]
    }
    for key, _, normalized in listed:
        audio, rate = soundfile.read(out / f"wavs/{key}.wav")
        start, end = (round(rows[key][edge] * RATE) * 3 // 2 for edge in ("start_s", "end_s"))
        assert (rate, normalized) == (24_000, rows[key]["normalized"])
        assert np.allclose(audio, original[start:end], atol=1e-3)
        assert abs(np.fft.rfft(audio[:rate]))[HISS_HZ] > 100
    assert ("below 24000 Hz" in caplog.text) is (sex == "female")  # her telephone call


def test_a_budget_takes_the_cleanest(export, rows):
    who = speaker(rows, sex="male")
    best = max((row for row in rows.values() if row["speaker_id"] == who), key=lambda row: row["snr_db"])
    hours = (best["num_samples"] + 1) / RATE / 3600
    assert keys_in(export("tts", "--speaker", who, "--hours", hours)) == {best["key"]}


def test_internal_audio_needs_asking_for_and_is_never_upsampled(export, run, store, rows):
    who = speaker(rows, pool="internal")
    assert "these have the most" in run("export", "tts", "out", "--store", store, "--speaker", who).trouble
    (wav,) = export("tts", "--speaker", who, "--pool", "internal").glob("wavs/*")
    assert soundfile.info(wav).samplerate == 22_050


def test_protection_that_is_needed_since_the_release_stops_it(run, store, rows, tmp_path):
    table = Store(str(store)).catalogue.recordings
    stricter = {"protection": Protection.ANONYMIZE}
    table.put([r.model_copy(update={"rights": r.rights.model_copy(update=stricter)}) for r in table.read()])
    result = run("export", "tts", "out", "--store", store, "--speaker", speaker(rows, sex="male"))
    assert "now need protection" in result.trouble
    assert not (tmp_path / "out").exists()


def test_what_is_left_of_a_partly_erased_original_is_exported(export, run, store, rows):
    who, release = speaker(rows, sex="male"), Release(store)
    gone, *others = (key for key, row in rows.items() if row["speaker_id"] == who)
    assert not run("takedown", "--store", store, "--key", gone, "--reason", "asked", "--yes").trouble
    wavs = {wav.stem: soundfile.read(wav, dtype="int16") for wav in export("tts", "--speaker", who).glob("wavs/*")}
    assert wavs.keys() == set(others)
    assert all(rate == RATE and np.array_equal(audio, release.audio(key)) for key, (audio, rate) in wavs.items())
