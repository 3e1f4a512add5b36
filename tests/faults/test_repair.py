import json
import shutil

import numpy as np
import pytest
import soundfile

from phone_ingest.pipeline.maintaining import bundles
from phone_ingest.pipeline.maintaining.audit import verify
from phone_ingest.pipeline.maintaining.repair import repair
from phone_ingest.pipeline.release import release, tag, withdraw
from phone_ingest.pipeline.stewarding.targets import Request
from phone_ingest.pipeline.takedown import record_takedown
from phone_ingest.records import Rights
from phone_ingest.store import layout
from phone_ingest.store.store import Store
from tests.faults.conftest import OPEN, SETTINGS, keys_of, restate
from tests.faults.harness import before_each_write, crashes, flip_a_bit, published, traces, workers_inline
from tests.invented import Invented
from tests.material import RATE, Release, everything_in, talk
from tests.project import Project

SHARDS, METADATA, BUNDLES = "*/shards/**/*.tar", "*/metadata/*", f"{layout.RESULTS}/*/*.flacs"
ORIGINALS, DOCUMENTS = f"{layout.ORIGINALS}/*", ["*/documents/*", "*/credits/*"]
COPIES = ["*/README.md", "*/SHA256SUMS", "*/tags.json", "*/removed.txt"]


def lose(path):
    path.unlink()


def harm(folder, how, *patterns):
    for pattern in patterns:
        assert [how(path) for path in list(folder.glob(pattern))]


def test_verify_points_to_the_repair_which_says_what_it_did(command, folder):
    before = published(folder)
    (flipped,), (lost,) = (folder.glob(f"{area}/shards/**/*.tar") for area in ("public", "internal"))
    flip_a_bit(flipped)
    lose(lost)
    (folder / "public/notes.txt").write_text("Somebody's notes")

    found = command("verify", "--store", folder)
    *problems, advice = found.out.splitlines()
    assert (found.status, advice.endswith("verify --repair`")) == (1, True)
    assert sorted(problems) == [
        f"{lost.relative_to(folder)} is missing",
        "public/notes.txt belongs to no release",
        f"{flipped.relative_to(folder)} is damaged: its checksum is wrong",
    ]
    mended = command("verify", "--repair", "--store", folder)
    assert (mended.status, published(folder)) == (0, before)
    assert all(f"Mended: {problem}" in mended.out for problem in problems)
    assert [path.read_text() for path in folder.glob(f"{layout.STRAYS}/*/public/notes.txt")] == ["Somebody's notes"]


@pytest.mark.parametrize(
    ("how", "patterns"),
    [
        (flip_a_bit, [SHARDS, BUNDLES]),
        (flip_a_bit, [METADATA, *DOCUMENTS, *COPIES[:-1]]),
        (lose, [SHARDS, METADATA, BUNDLES, *DOCUMENTS, *COPIES, "*/latest.json"]),
        (lose, [SHARDS, ORIGINALS, "internal/releases/000002.json"]),
    ],
)
def test_what_is_broken_comes_back_byte_for_byte(store, folder, how, patterns):
    before, private = published(folder), everything_in(folder / layout.RESULTS)
    harm(folder, how, *patterns)
    assert repair(store, SETTINGS) == []
    assert (published(folder), everything_in(folder / layout.RESULTS)) == (before, private)


@pytest.mark.parametrize("path", ["internal/latest.json", "internal/releases/000002.json"])
def test_of_two_copies_of_a_manifest_that_differ_the_true_one_stays(store, folder, path):
    before, manifest = published(folder), json.loads((folder / path).read_text())
    manifest["shards"][0]["seconds"] += 8
    (folder / path).write_text(json.dumps(manifest))
    assert verify(store, 1) == ["internal/latest.json differs from internal/releases/000002.json"]
    assert (repair(store, SETTINGS), published(folder)) == ([], before)


def test_a_shard_that_only_a_tagged_release_holds_comes_back_with_its_text(tmp_path):
    world = Invented(folder := tmp_path / "store")
    for night in range(2):
        world.add([night], clips=3)
        world.release()
        tag(world.store, f"v{night}")
    before = published(folder)
    harm(folder, lose, SHARDS, METADATA)
    assert len([path for path in before if path.endswith(".tar")]) == 2
    assert (repair(world.store, SETTINGS), published(folder)) == ([], before)

    lose(folder / "public/releases/000001.json")
    assert repair(world.store, SETTINGS) == [
        "public/releases/000001.json is missing; copy it from a backup, or delete its tag v0"
    ]


def test_randomized_disguised_and_two_channel_audio_comes_back_from_the_originals_alone(tmp_path, monkeypatch):
    monkeypatch.setattr("phone_ingest.pipeline.releasing.mixes.LEAST_AUDIO", RATE)
    project = Project(tmp_path)
    for voice in ("sara", "nicola", "emma"):
        talk([voice] * 3).save(tmp_path / f"mixed/{voice}.wav")
    project.agree("mixed", protection="randomize", disguise=True, distribution=False)
    dialogue = talk(["michael", "emma"] * 2)
    channels = np.random.default_rng(0).normal(0, 4e-4, (len(dialogue.audio), 2))
    for n, (start, end, _) in enumerate(dialogue.turns):
        channels[start:end, n % 2] = dialogue.audio[start:end]
    (tmp_path / "stereo").mkdir()
    soundfile.write(tmp_path / "stereo/dialogue.wav", channels, RATE)
    (tmp_path / "sheet.csv").write_text("file,speaker,channel\ndialogue.wav,a,left\ndialogue.wav,b,right\n")
    project.agree("stereo", distribution=False)
    project.sources = {name: {"kind": "donation", "path": name, "agreement": name} for name in ("mixed", "stereo")}
    project.sources["stereo"]["sheet"] = "sheet.csv"
    project.harvest()
    with workers_inline():
        rows = project.release("internal").rows.values()
    assert {(bool(row["seams"]), row["disguised"]) for row in rows} == {(True, True), (False, False)}
    assert any(analysis.voices_are_channels for analysis in project.store.catalogue.analyses.read())

    before = published(folder := tmp_path / "store")
    harm(folder, lose, SHARDS, METADATA, BUNDLES)
    assert (repair(project.store, project.save()), published(folder)) == ([], before)


def test_another_encoder_gives_the_same_samples_in_a_new_shard(store, folder, monkeypatch):
    def to_flac(audio):
        with (folder.parent / "clip").open("w+b") as file:
            soundfile.write(file, audio, RATE, format="FLAC", compression_level=0)
            return file.seek(0) or file.read()

    before = Release(folder)
    harm(folder, lose, SHARDS, BUNDLES)
    monkeypatch.setattr(bundles, "to_flac", to_flac)
    assert repair(store, SETTINGS) == []
    after = Release(folder)
    assert after.column("shard") != before.column("shard")
    assert list(after.rows) == list(before.rows)
    assert all(np.array_equal(after.audio(key), before.audio(key)) for key in before.rows)
    assert all(analysis.bundle and (folder / analysis.bundle).exists() for analysis in store.catalogue.analyses.read())


@pytest.mark.parametrize("cause", ["takedown", "licence"])
def test_audio_that_must_go_is_not_brought_back_even_for_a_moment(store, folder, origins, cause):
    before, gone = Release(folder).files, keys_of(folder, origins["ritirata"])
    if cause == "takedown":
        gone.append(keys_of(folder, origins["dialogo"])[1])
        record_takedown(store, Request(key=gone), "A steward", "asked to")
    else:
        restate(store, origins["ritirata"], Rights())
    harm(folder, lose, SHARDS, BUNDLES)
    seen, flacs = [], [before[f"{key}.flac"] for key in gone]

    with before_each_write(lambda: seen.extend(traces(folder / "public", *flacs))):
        assert repair(store, SETTINGS) == []
    assert seen + traces(folder if cause == "takedown" else folder / "public", *flacs) == []
    assert Release(folder).files == {name: data for name, data in before.items() if name[:24] not in gone}
    assert (folder / "public/removed.txt").read_text().split() == sorted(gone)


@pytest.mark.parametrize("is_beyond_repair", [False, True])
def test_a_takedown_rebuilds_a_lost_shard_of_a_tagged_release_or_else_gives_it_up(
    store, folder, origins, is_beyond_repair
):
    before, leaving = Release(folder).files, keys_of(folder, origins["ritirata"])
    harm(folder, lose, "public/shards/**/*.tar", *[BUNDLES, ORIGINALS] * is_beyond_repair)
    record_takedown(store, Request(origin=[origins["ritirata"]]), "A steward", "consent withdrawn")
    withdraw(store, SETTINGS)
    staying = {name: data for name, data in before.items() if name.split(".")[0] not in leaving}
    assert staying
    assert Release(folder, manifest="releases/000001.json").files == ({} if is_beyond_repair else staying)
    assert is_beyond_repair or verify(store, 1) == []


def test_a_takedown_does_not_give_a_damaged_bundle_a_good_checksum(store, folder, origins):
    kept = Release(folder).files
    record_takedown(store, Request(key=(gone := keys_of(folder, origins["dialogo"])[:1])), "A steward", "asked to")
    harm(folder, flip_a_bit, BUNDLES)
    withdraw(store, SETTINGS)
    assert traces(folder, kept[f"{gone[0]}.flac"]) == []
    harm(folder, lose, SHARDS)
    assert repair(store, SETTINGS) == []
    assert Release(folder).files.items() < kept.items()


def test_what_is_beyond_repair_is_left_as_it_is_and_the_rest_is_mended(command, store, folder, origins):
    before = published(folder)
    (content,) = (r.content for r in store.catalogue.recordings.read() if r.origin == origins["altra"])
    harm(folder, lose, SHARDS, BUNDLES)
    flip_a_bit(folder / layout.original(content))
    result = command("verify", "--repair", "--store", folder)
    shard, bundle = (line for line in result.out.splitlines() if line.startswith("Not mended"))
    assert result.status == 1
    assert f"{origins['altra']} cannot be cut again, as {layout.original(content)} is damaged" in shard
    assert f"{layout.original(content)} is damaged" in bundle
    assert published(folder) == {path: data for path, data in before.items() if "internal/shards" not in path}


def test_a_lost_catalogue_does_not_make_it_empty_the_releases(command, folder):
    harm(folder, lose, SHARDS)
    shutil.rmtree(folder / layout.CATALOGUE / "recordings")
    before = published(folder)
    result = command("verify", "--repair", "--store", folder)
    assert (result.status, "restore" in result.error, published(folder)) == (1, True, before)


def test_a_release_that_meets_a_damaged_bundle_points_to_the_repair(command, store, folder, origins):
    harm(folder, flip_a_bit, BUNDLES)
    restate(store, origins["altra"], OPEN)
    assert "verify --repair" in command("release", "--store", folder).error
    assert repair(store, SETTINGS) == []
    release(store, SETTINGS)
    assert Release(folder).rows.keys() > set(keys_of(folder, origins["altra"])) != set()


def test_a_release_does_not_delete_somebody_s_file_among_its_own(store, folder):
    (folder / "public/documents/paper.pdf").write_text("A paper")
    withdraw(store, SETTINGS)
    assert [path.read_text() for path in folder.rglob("paper.pdf")] == ["A paper"]
    assert verify(store, 1) == []


def test_killed_at_any_write_it_finishes_on_the_next_run(store, folder):
    before = published(folder)
    harm(folder, lose, "public/latest.json", "public/shards/**/*.tar", "public/metadata/*", "public/credits/*")
    (folder / "public/notes.txt").write_text("Somebody's notes")
    crashed = crashes(folder, lambda: repair(store, SETTINGS))
    assert len(crashed) > 5
    for copy in crashed:
        assert (repair(Store(str(copy)), SETTINGS), published(copy)) == ([], before), copy
        assert len(list(copy.rglob("notes.txt"))) == 1
