import json
import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import soundfile

from phone_ingest.errors import ModelUnavailable
from phone_ingest.pipeline.maintaining.audit import lineage, verify
from phone_ingest.pipeline.status import status
from phone_ingest.records import Description, Person, Protection, Reason
from phone_ingest.settings import Settings
from phone_ingest.store.store import Store
from tests.material import RATE, Release, Talk, everything_in, noise, talk


@pytest.fixture
def folder(tmp_path):
    talk(["sara", "nicola", -0.8, "sara", "nicola"]).save(tmp_path / "in/secret-dialogue.wav")
    talk(["emma"] * 5).save(tmp_path / "in/more/reading.flac")
    return tmp_path / "in"


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store"


def test_a_release_keeps_the_contract(build, folder, store):
    summary = build(folder, description=Description(language="it"))
    release, fragments = Release(store), lineage(Store(str(store))).to_pylist()
    assert {fragment["key"] for fragment in fragments} == release.rows.keys()
    for fragment in fragments:
        key, row = fragment["key"], release.rows[fragment["key"]]
        original = soundfile.read(fragment["origin"], dtype="int16")[0]
        assert np.array_equal(release.audio(key), original[round(fragment["start_s"] * RATE) :][: row["num_samples"]])
        assert (release.folder / row["shard"]).read_bytes()[row["offset"] :][: row["size"]] == release.files[
            f"{key}.flac"
        ]
        assert json.loads(release.files[f"{key}.json"]).items() <= row.items()
    assert len(release.column("speaker_id")) == 3
    assert (release.column("license"), release.column("language")) == ({"CC-BY-4.0"}, {"it"})
    assert "The test suite: CC-BY-4.0" in release.credits

    released = sum(row["num_samples"] for row in release.rows.values())
    harvested = sum(soundfile.info(path).frames for path in folder.rglob("*.*"))
    assert (summary.hours_in, summary.hours_out) == pytest.approx((harvested / RATE / 3600, released / RATE / 3600))
    assert Reason.OVERLAP in summary.hours_lost
    assert not any(b"secret-dialogue" in data for data in everything_in(store / "public").values())


def test_a_rerun_writes_nothing(build, folder, store_url):
    first = build(folder, store=store_url)
    objects = Store(store_url).objects
    before = [sorted(objects.keys(area)) for area in ("private", "public", "internal")]
    assert build(folder, store=store_url) == first
    assert [sorted(objects.keys(area)) for area in ("private", "public", "internal")] == before
    assert first.recordings["released"] == 2
    assert verify(Store(store_url), 2) == []


def test_bad_files_are_named_and_the_rest_goes_on(build, folder):
    (folder / "empty.wav").touch()
    (folder / "page.mp3").write_text("<html>503</html>")
    (folder / "cut.flac").write_bytes((folder / "more/reading.flac").read_bytes()[:90_000])
    (folder / "gone.wav").symlink_to(folder / "nowhere")
    os.mkfifo(folder / "pipe.wav")
    Talk(np.zeros(RATE), []).save(folder / "silent.wav")
    Talk(noise(3), []).save(folder / "hiss.wav")
    shutil.copy(folder / "secret-dialogue.wav", folder / "twin.wav")
    for name in (".DS_Store", "._twin.wav", "Thumbs.db", "twin.TXT"):
        (folder / name).write_bytes(b"\0\1")
    (folder / "more/loop").symlink_to(folder)

    summary = build(folder)
    assert {notice.origin.removeprefix(f"{folder}/"): notice.reason for notice in summary.rejected} == {
        "empty.wav": "empty",
        "page.mp3": "not_audio",
        "cut.flac": "truncated",
        "gone.wav": "unreadable",
        "pipe.wav": "not_audio",
        "silent.wav": "silent",
        "hiss.wav": "no_speech",
        "twin.wav": "duplicate",
    }
    assert summary.recordings["released"] == 2
    assert summary.hours_lost[Reason.SILENT] == pytest.approx(1 / 3600)


def test_a_mended_file_is_no_longer_reported(build, folder, store):
    (folder / "late.wav").touch()
    assert build(folder).rejected
    talk(["michael"]).save(folder / "late.wav")
    build(folder)
    assert status(Store(str(store))).rejected == []


def test_other_audio_under_an_old_name_loses_nothing(build, folder, store):
    build(folder)
    before = Release(store).rows.keys()
    talk(["michael"] * 2).save(folder / "secret-dialogue.wav")
    build(folder)
    assert Release(store).rows.keys() > before


def test_a_name_that_is_not_utf_8_and_a_store_inside_the_folder(build, folder):
    (folder / "secret-dialogue.wav").rename(folder / os.fsdecode(b"perch\xe9.wav"))
    for _ in range(2):
        summary = build(folder, store=folder / "store")
        assert (summary.recordings["released"], summary.rejected) == (2, [])


def test_without_a_licence_nothing_is_public(build, folder, store):
    build(folder, license=None, creator=None)
    assert Release(store).rows == {}
    assert Release(store, "internal").column("pool") == {"internal"}


def test_withheld_audio_is_in_no_release_until_its_protection_is_lifted(build, folder, store):
    summary = build(folder, protection=Protection.RANDOMIZE)
    assert (summary.hours_out, summary.recordings["withheld"]) == (pytest.approx(0), 2)
    assert not list(store.rglob("*.tar"))
    assert build(folder).recordings["released"] == 2


@pytest.mark.parametrize("narrower", [{"license": None}, {"license": "CC-BY-SA-4.0"}, {"protection": "both"}], ids=str)
def test_a_narrowed_right_takes_the_audio_out_of_every_retained_release(build, folder, store, narrower):
    build(folder / "more", creator="A reader")
    gone = Release(store).rows.keys()
    build(folder / "secret-dialogue.wav")
    others = Release(store).rows.keys() - gone
    build(folder / "more", creator="A reader", **narrower)

    for version, keys in ((1, set()), (2, others)):
        revised = Release(store, manifest=f"releases/{version:06d}.json")
        assert revised.rows.keys() == keys
        assert "A reader" not in revised.credits
    open_shards = b"".join(everything_in(store / "public/shards/open").values())
    assert not any(key.encode() in open_shards for key in gone)
    assert verify(Store(str(store)), 1) == []


def test_a_copy_does_not_narrow_a_licence_but_does_bring_its_protection(build, folder, store, tmp_path):
    build(folder)
    published = Release(store).rows
    build(shutil.copytree(folder, tmp_path / "backup"), license=None)
    assert Release(store).rows == published
    build(shutil.copytree(folder, tmp_path / "moved"), protection=Protection.RANDOMIZE)
    assert not list((store / "public").rglob("*.tar"))
    build(tmp_path / "moved")
    assert Release(store).rows == published


def test_asking_again_for_protection_counts_as_the_last_word(build, folder, store, tmp_path):
    build(folder, protection=Protection.RANDOMIZE)
    build(shutil.copytree(folder, tmp_path / "copy"))
    assert Release(store).rows
    build(folder, protection=Protection.RANDOMIZE)
    assert not list((store / "public").rglob("*.tar"))


@pytest.mark.parametrize("change", ["moved", "linked", "retagged"])
def test_the_same_audio_in_another_guise_takes_the_new_rights(build, folder, store, tmp_path, change):
    build(reading := folder / "more")
    if change == "retagged":
        with (reading / "reading.flac").open("ab") as file:
            file.write(b"TAG" + bytes(125))
    elif change == "moved":
        reading = reading.rename(tmp_path / "elsewhere")
    else:
        (reading := tmp_path / "link").symlink_to(folder / "more")
    clips = len(Release(store).rows)
    assert build(reading, creator="A corrected name").recordings["released"] == 1
    assert len(Release(store).rows) == clips
    assert "The test suite" not in Release(store).credits
    build(reading, license=None)
    assert not list((store / "public").rglob("*.tar"))
    assert status(Store(str(store))).rejected == []


def test_a_narrowed_right_does_not_wait_for_new_audio_to_be_cut(build, folder, store, monkeypatch):
    build(folder / "more")
    monkeypatch.setattr("phone_ingest.pipeline.build.process", lambda *_: sys.exit())
    with pytest.raises(SystemExit):
        build(folder, license=None)
    assert not list((store / "public").rglob("*.tar"))


def test_voiceprints_from_a_stopped_run_are_erased_too(build, folder, store, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("phone_ingest.pipeline.process._commit", lambda *_: sys.exit())
        with pytest.raises(SystemExit):
            build(folder)
    assert list((store / "private/voiceprints").iterdir())
    build(folder, allows_voiceprints=False)
    assert list((store / "private/voiceprints").iterdir()) == []


def test_forbidden_voiceprints_are_never_made_and_old_ones_are_erased(build, folder, store):
    build(folder)
    assert len(list((store / "private/voiceprints").iterdir())) == 2
    build(folder, allows_voiceprints=False)
    assert Release(store).column("speaker_id") == {None}
    build(folder / "more", allows_voiceprints=False, description=Description(people=[Person(id="7")], is_solo=True))
    assert len(Release(store).column("speaker_id") - {None}) == 1
    assert list((store / "private/voiceprints").iterdir()) == []


def test_recordings_cut_without_the_model_are_redone_when_it_arrives(build, folder, store, monkeypatch, caplog):
    def unavailable(_folder):
        raise ModelUnavailable("offline")

    with monkeypatch.context() as patch:
        patch.setattr("phone_ingest.speech.engine.voiceprint_file", unavailable)
        assert build(folder).without_voiceprint_model == 2
    assert caplog.text.count("without voiceprints") == 1
    assert Release(store).column("speaker_id") == {None}
    earlier = Release(store).rows

    assert build(folder).without_voiceprint_model == 0
    assert None not in Release(store).column("speaker_id")
    assert {f["key"] for f in lineage(Store(str(store))).to_pylist()} == Release(store).rows.keys()
    assert Release(store, manifest="releases/000001.json").rows == earlier


def test_new_settings_leave_old_audio_alone(build, folder):
    assert build(folder) == build(folder, settings=Settings(segmentation="ipu"))


def test_a_failure_is_reported_and_tried_again(build, folder, store):
    (store / "private").mkdir(parents=True)
    (store / "private/voiceprints").touch()  # where a folder must go
    assert build(folder).recordings["failed"] == 2
    (store / "private/voiceprints").unlink()
    assert build(folder).recordings["released"] == 2


def test_two_builds_at_once_neither_lose_nor_double_a_clip(build, folder, store_url, store):
    with ThreadPoolExecutor(2) as threads:
        list(threads.map(lambda path: build(path, store=store_url), [folder, folder / "more"]))
    build(folder)
    together, alone = (lineage(Store(str(url))).drop_columns("key") for url in (store_url, store))
    assert together == alone
    assert verify(Store(store_url), 1) == []
