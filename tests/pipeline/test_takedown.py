import json
import shutil
import threading

import boto3
import pytest
import soundfile
import soxr

from phone_ingest.errors import PhoneError
from phone_ingest.pipeline import process as processing
from phone_ingest.pipeline.build import build as build_store
from phone_ingest.pipeline.maintaining import upkeep
from phone_ingest.pipeline.maintaining.audit import lineage, verify
from phone_ingest.pipeline.maintaining.backup import back_up
from phone_ingest.pipeline.release import release, withdraw
from phone_ingest.pipeline.status import status
from phone_ingest.pipeline.stewarding.preview import preview
from phone_ingest.pipeline.stewarding.targets import Request
from phone_ingest.pipeline.takedown import record_takedown
from phone_ingest.records import Description, Reason, Rights
from phone_ingest.settings import Settings
from phone_ingest.store import layout
from phone_ingest.store.store import Store
from tests.faults.harness import traces
from tests.material import RATE, Release, encoded, everything_in, talk
from tests.standins.youtube import YouTube

OPEN = Rights(license="CC0-1.0", creator="The test suite")
TALKS = {"ritirata": talk(["sara"] * 6), "dialogo": talk(["nicola", "emma"] * 4), "altra": talk(["michael"] * 3)}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """Three recordings with no voice in common, over three releases."""
    root = tmp_path_factory.mktemp("takedown")
    for name, recording in TALKS.items():
        build_store(recording.save(root / f"in/{name}.wav"), str(root / "store"), OPEN, Description(), Settings())
    return root


@pytest.fixture
def folder(built, tmp_path):
    return shutil.copytree(built / "store", tmp_path / "store")


@pytest.fixture
def store(folder):
    return Store(str(folder))


@pytest.fixture
def origins(built):
    return {name: str(built / f"in/{name}.wav") for name in TALKS}


def take_down(store, **request):
    receipt = record_takedown(store, Request(**request), "A steward", "consent withdrawn")
    withdraw(store, Settings())
    return receipt


def fragments(store, origin):
    return [row for row in lineage(store).to_pylist() if row["origin"] == str(origin)]


def as_mp3(audio, path):
    path.write_bytes(encoded(soxr.resample(audio, RATE, 44_100), 44_100, "mp3", "libmp3lame"))
    return path


def test_a_recording_leaves_no_trace_and_the_others_keep_their_keys(store, folder, origins, built, phone):
    before, keys = Release(folder), {row["key"] for row in fragments(store, origins["ritirata"])}
    secrets = b"ritirata", (built / "in/ritirata.wav").read_bytes(), *(before.files[f"{key}.flac"] for key in keys)
    command = "takedown", "--store", folder, "--origin", origins["ritirata"], "--reason", "consent withdrawn"

    unconfirmed = phone(*command, "--listen", "heard")
    assert (unconfirmed.returncode, Release(folder).files) == (1, before.files)
    assert f"Released: {len(keys)} samples, in 3 shards" in unconfirmed.stdout
    assert (folder.parent / "heard/recording-1.flac").read_bytes() in secrets
    assert traces(folder, *secrets)

    assert phone(*command, "--yes", "--by", "A steward").returncode == 0
    assert traces(folder, *secrets) == []
    assert len(list((folder / "private/voiceprints").iterdir())) == 2
    assert Release(folder).files == {
        name: data for name, data in before.files.items() if name.split(".")[0] not in keys
    }
    assert Release(folder, manifest="releases/000001.json").rows == {}
    assert (folder / "public/removed.txt").read_text().split() == sorted(keys)
    receipt = json.loads(phone("receipts", "--store", folder, "--json").stdout)
    assert (receipt["by"], receipt["reason"], bool(receipt["finished_at"])) == ("A steward", "consent withdrawn", True)
    assert status(store).hours_lost[Reason.TAKEN_DOWN] == pytest.approx(len(TALKS["ritirata"].audio) / RATE / 3600)
    assert verify(store, 1) == []
    assert "already" in phone(*command, "--yes").stdout


def test_it_does_not_come_back_under_any_name_or_encoding(store, folder, origins, build, tmp_path):
    take_down(store, origin=[origins["ritirata"]])
    after, audio = Release(folder).files, TALKS["ritirata"].audio
    (again := tmp_path / "again").mkdir()
    shutil.copy(origins["ritirata"], again / "renamed.wav")
    copies = as_mp3(audio, again / "whole.mp3"), as_mp3(audio[5 * RATE + 77 :] / 2, again / "trimmed.mp3")
    for path in (again, again.parent / origins["ritirata"]):
        assert {notice.reason for notice in build(path, **dict(OPEN)).rejected} == {Reason.TAKEN_DOWN}
    assert Release(folder).files == after
    assert traces(folder, *(copy.read_bytes() for copy in copies)) == []


def test_other_audio_at_the_same_path_or_after_the_same_opening_stays(build, tmp_path):
    path, folder = tmp_path / "episode.wav", tmp_path / "store"
    build(talk(["sara"] * 4 + ["nicola"] * 5).save(path))
    first = Release(folder).rows
    build(talk(["emma"] * 3).save(path))
    second = Release(folder).rows.keys() - first.keys()
    take_down(Store(str(folder)), key=list(first))
    assert Release(folder).rows.keys() == second

    later = talk(["sara"] * 4 + ["michael"] * 6)
    build(later.save(tmp_path / "next.wav"))
    spans = [
        (row["start_s"] * RATE, row["end_s"] * RATE) for row in fragments(Store(str(folder)), tmp_path / "next.wav")
    ]
    assert {voice for span in spans for voice in later.heard_in(*span)} == {"michael"}


def test_a_copy_that_is_already_in_the_store_goes_too(store, folder, origins, build, tmp_path):
    build(copy := as_mp3(TALKS["ritirata"].audio, tmp_path / "copy.mp3"), license=None)
    losses = preview(store, Request(origin=[origins["ritirata"]])).recordings
    assert [(loss.origin, loss.is_copy) for loss in losses] == [(origins["ritirata"], False), (str(copy), True)]
    take_down(store, origin=[origins["ritirata"]])
    assert (Release(folder, "internal").rows, traces(folder, copy.read_bytes())) == ({}, [])


@pytest.mark.parametrize("by", ["span", "key"])
def test_part_of_a_recording_is_silenced_in_its_original_and_the_rest_stays(store, folder, origins, build, by):
    before, (first, gone, *rest) = Release(folder), fragments(store, origins["dialogo"])
    span = {"origin": [origins["dialogo"]], "start_s": gone["start_s"] + 1, "end_s": gone["start_s"] + 2}
    (cut,) = take_down(store, **(span if by == "span" else {"key": [gone["key"]]})).cuts

    build(folder / origins["dialogo"], **dict(OPEN))
    assert fragments(store, origins["dialogo"]) == [first, *rest]
    assert Release(folder).rows.keys() == before.rows.keys() - {gone["key"]}
    assert traces(folder, before.files[f"{gone['key']}.flac"]) == []
    original = soundfile.read(folder / layout.original(cut.content))[0]
    assert not original[round(gone["start_s"] * RATE) : round(gone["end_s"] * RATE)].any()
    assert abs(original[: round(first["end_s"] * RATE)]).max() > 0.1
    assert verify(store, 1) == []


def test_a_speaker_goes_and_the_other_voice_stays(store, folder, origins):
    dialogue = fragments(store, origins["dialogo"])
    take_down(store, speaker=[Release(folder).rows[dialogue[0]["key"]]["speaker_id"]])
    assert fragments(store, origins["dialogo"]) == dialogue[1::2]
    assert verify(store, 1) == []


def test_the_same_voice_in_another_recording_is_pointed_out(store, folder, origins, build, tmp_path):
    build(other := talk(["personal"] * 4).save(tmp_path / "other.wav"), **dict(OPEN))  # in Sara's voice
    sara = Release(folder).rows[fragments(store, origins["ritirata"])[0]["key"]]["speaker_id"]
    similar = preview(store, Request(speaker=[sara])).similar_voices
    assert [voice.origin for voice in similar] == [str(other)]
    take_down(store, speaker=[sara, similar[0].speaker_id])
    assert set(lineage(store)["origin"].to_pylist()) == {origins["dialogo"], origins["altra"]}


def test_a_channel_s_later_work_is_not_even_downloaded(site, project):
    youtube = YouTube(site)
    youtube.add("first", encoded(TALKS["altra"].audio, RATE, "webm", "libopus"))
    project.sources["youtube"] = youtube.settings | {"protect": "none"}
    project.harvest()
    assert project.release().rows
    take_down(project.store, channel=["UC-channel"])
    youtube.add("later", encoded(TALKS["ritirata"].audio, RATE, "webm", "libopus"))
    assert (project.harvest().recordings, project.release().rows, site.asked_for("/media/later")) == (0, {}, [])
    assert traces(project.folder / "store", b"UC-channel", b"Lezione") == []


def test_an_agreement_s_audio_and_transcripts_go_and_its_folder_is_not_read_in_again(project):
    TALKS["ritirata"].save(project.folder / "gift/one.wav").with_suffix(".txt").write_text("Parole riservate")
    project.sources["gift"] = {"kind": "donation", "path": "gift", "agreement": "gift"}
    project.agree("gift")
    project.harvest()
    assert project.release("internal").rows
    take_down(project.store, agreement=["gift"])
    assert (project.harvest().recordings, project.release("internal").rows) == (0, {})
    assert traces(project.folder / "store", b"Parole riservate", b"one.wav") == []


def test_a_mistaken_request_erases_nothing(store, folder, origins):
    before = everything_in(folder)
    with pytest.raises(PhoneError, match="nothing in the store has the speaker"):
        take_down(store, origin=[origins["altra"]], speaker=["nobody"])
    with pytest.raises(PhoneError, match="lasts only"):
        take_down(store, origin=[origins["altra"]], start_s=3600)
    assert everything_in(folder) == before


def test_it_wins_a_race_with_a_worker_and_a_release(store, folder, build, tmp_path, monkeypatch):
    path, commit = talk(["english"] * 3).save(tmp_path / "tardiva.wav"), processing._commit

    def commit_after_a_takedown(*arguments):
        record_takedown(store, Request(origin=[str(path)]), "A steward", "asked to")
        rival = threading.Thread(target=release, args=[store, Settings()])
        rival.start()
        withdraw(store, Settings())
        rival.join()
        commit(*arguments)

    before = Release(folder).files
    monkeypatch.setattr(processing, "_commit", commit_after_a_takedown)
    build(path, **dict(OPEN))
    assert (Release(folder).files, traces(folder, b"tardiva", path.read_bytes())) == (before, [])
    assert len({path.parent for path in (folder / "private/results").rglob("*.*")}) == len(TALKS)
    assert len(store.catalogue.analyses.read()) == len(TALKS)


def test_a_versioned_bucket_keeps_no_old_version_of_the_store_or_its_backup(s3_url, built, origins, monkeypatch):
    monkeypatch.setattr(upkeep, "LISTED_WHOLE", 0)
    s3 = boto3.client("s3")
    s3.create_bucket(Bucket="versioned")
    s3.put_bucket_versioning(Bucket="versioned", VersioningConfiguration={"Status": "Enabled"})
    build_store(built / "in", "s3://versioned/phone", OPEN, Description(), Settings())
    store, original = Store("s3://versioned/phone"), (built / "in/ritirata.wav").read_bytes()
    keys = [row["key"].encode() + b".flac" for row in fragments(store, origins["ritirata"])]

    def versions_with_traces():
        listed = s3.get_paginator("list_object_versions").paginate(Bucket="versioned").search("Versions")
        bodies = (
            s3.get_object(Bucket="versioned", Key=v["Key"], VersionId=v["VersionId"])["Body"].read() for v in listed
        )
        return sum(any(piece in body for piece in (b"ritirata", original[-999:], *keys)) for body in bodies)

    back_up(store, "s3://versioned/backup")
    assert versions_with_traces() >= 6
    take_down(store, origin=[origins["ritirata"]])
    assert (versions_with_traces(), verify(store, 1)) == (0, [])
