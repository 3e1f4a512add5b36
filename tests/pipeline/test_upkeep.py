import os
import shutil
import time
from itertools import pairwise
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from phone_ingest.errors import PhoneError
from phone_ingest.pipeline import process
from phone_ingest.pipeline.build import _ingest
from phone_ingest.pipeline.build import build as build_store
from phone_ingest.pipeline.maintaining import upkeep
from phone_ingest.pipeline.maintaining.audit import verify
from phone_ingest.pipeline.maintaining.backup import back_up, back_up_whole
from phone_ingest.pipeline.maintaining.restore import restore
from phone_ingest.pipeline.processing.needs import Batch, batches
from phone_ingest.pipeline.release import pack, publish, release, verify_draft, withdraw
from phone_ingest.pipeline.status import HOUR
from phone_ingest.pipeline.stewarding.review import refuse
from phone_ingest.records import Description, Rights, digest
from phone_ingest.settings import Settings
from phone_ingest.sources.folder import local_items
from phone_ingest.store import layout
from phone_ingest.store.folder import FolderObjects
from phone_ingest.store.objects import open_objects
from phone_ingest.store.store import Store
from tests.invented import Invented
from tests.material import Release, everything_in, talk
from tests.pipeline.test_release import grant
from tests.pipeline.test_takedown import OPEN, take_down, traces


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    root = tmp_path_factory.mktemp("upkeep")
    for voice in ("emma", "nicola", "sara"):
        talk([voice] * 3).save(root / f"in/{voice}.wav")
    build_store(root / "in", str(root / "store"), OPEN, Description(), Settings())
    return root


@pytest.fixture
def folder(built, tmp_path):
    return shutil.copytree(built / "store", tmp_path / "store")


@pytest.fixture
def store(folder):
    return Store(str(folder))


@given(st.lists(st.integers(0, 3 * HOUR), max_size=300), st.integers(1, 40))
def test_batches_hold_each_original_once_and_are_balanced(lengths, most):
    recordings = {digest(n): length for n, length in enumerate(lengths)}
    standings = (SimpleNamespace(recording=SimpleNamespace(content=c), num_samples=n) for c, n in recordings.items())
    needed = [SimpleNamespace(standing=standing) for standing in standings]
    planned = [Batch.named(str(batch)) for batch in batches(needed, Settings(batch_hours=5), most)]
    held = [[content for content in recordings if batch.first <= content <= batch.last] for batch in planned]
    sizes = [sum(map(recordings.get, contents)) for contents in held]
    assert sorted(content for contents in held for content in contents) == sorted(recordings)
    assert len(planned) <= most
    assert all(size <= max(5 * HOUR, sum(lengths) / most) + 3 * HOUR + len(lengths) for size in sizes)
    assert all(one.last < other.first for one, other in pairwise(planned))


def test_another_worker_s_different_cut_of_the_same_recipe_doubles_nothing(store, folder):
    before, (analysis, *_) = Release(folder).files, store.catalogue.analyses.read()
    shifted = tuple(clip._replace(start=clip.start + 160, end=clip.end + 160) for clip in analysis.clips)
    process._commit(store, [analysis.model_copy(update={"clips": shifted})], Settings())
    assert store.catalogue.analyses.read([analysis.content]) == [analysis]
    release(store, Settings())
    assert Release(folder).files == before


def test_a_draft_stays_out_of_public_until_it_is_published(store, folder):
    grant(store, [0], OPEN.model_copy(update={"license": "CC-BY-SA-4.0"}))
    withdraw(store, Settings())
    before, draft = everything_in(folder / "public"), pack(store, Settings())
    verify_draft(store, Settings())
    assert (everything_in(folder / "public"), verify(store, 1)) == (before, [])
    assert publish(store, Settings(), draft, "A steward")
    assert Release(folder).column("pool") == {"open", "share-alike"}
    assert (everything_in(folder / layout.DRAFTS), verify(store, 1), pack(store, Settings())) == ({}, [], None)


def test_a_takedown_overtakes_a_draft_that_waits_and_a_damaged_one_is_not_published(store, folder, built):
    grant(store, [0, 1], OPEN.model_copy(update={"license": "CC-BY-SA-4.0"}))
    draft = pack(store, Settings())
    take_down(store, origin=[str(built / "in/emma.wav")])
    assert everything_in(folder / layout.DRAFTS) == {}
    assert not publish(store, Settings(), draft)

    pack(store, Settings())
    next((folder / layout.DRAFTS).rglob("*.tar")).write_bytes(b"not what was packed")
    with pytest.raises(PhoneError, match=r"not published, since .* is damaged"):
        verify_draft(store, Settings())


def test_reprocess_shows_its_cost_and_upkeep_then_removes_only_what_is_old_and_unused(folder, store, phone):
    before, ipu = everything_in(folder / "private").keys(), {"PHONE_INGEST_SEGMENTATION": "ipu"}
    assert "To be cut: 0 recordings" in phone("reprocess", "--store", folder).stdout
    asked = phone("reprocess", "--store", folder, "--id", "sara", **ipu)
    assert (asked.returncode, asked.stdout[:22]) == (1, "To be cut: 1 recording")
    assert phone("reprocess", "--store", folder, "--id", "sara", "--yes", **ipu).returncode == 0
    release(store, Settings())

    store.objects.write(layout.original("abandoned"), b"of a killed harvest")
    for path in everything_in(folder):
        os.utime(path, (time.time() - upkeep.GRACE_S - 60,) * 2)
    store.objects.write(layout.original("arriving"), b"of a running one")
    held, files = everything_in(folder).keys(), Release(folder).files
    assert phone("upkeep", "--store", folder).returncode == 0
    removed = {path for path in held - everything_in(folder).keys() if "catalogue" not in path.parts}
    assert sorted(path.suffix or path.name for path in removed) == [".flacs", ".json", "abandoned"]
    assert len(removed & before) == 2
    assert (Release(folder).files, verify(store, 1)) == (files, [])
    assert {len(table.read()) for table in (store.catalogue.recordings, store.catalogue.analyses)} == {3}


def test_every_shard_has_its_turn_to_be_read(store, folder, monkeypatch):
    monkeypatch.setattr(upkeep, "TURNS", 3)
    (shard := next(folder.glob("public/**/*.tar"))).write_bytes(bytes(shard.stat().st_size))
    found = [upkeep.verify_in_turn(store, Settings()) for _ in range(3)]
    assert found.count([]) == int(shard.stem, 16) % 3
    assert "is damaged" in found[-1][0]


def test_a_takedown_reaches_the_backup_and_a_restore_gives_the_same_release(store, folder, built, store_url, phone):
    back_up(store, store_url)
    take_down(store, origin=[str(built / "in/sara.wav")])
    after = Release(folder).files
    shutil.rmtree(folder)
    assert phone("restore", store_url, "--store", folder).returncode == 0
    assert Release(folder).files == after
    assert traces(folder, b"sara.wav", (built / "in/sara.wav").read_bytes()) == []
    assert len(Store(store_url, marker=layout.BACKUP).catalogue.recordings.read()) == 2
    assert "is a backup" in phone("status", "--store", store_url).stderr


def test_an_old_snapshot_brings_back_no_erased_or_refused_audio_even_for_a_moment(
    store, folder, built, tmp_path, monkeypatch
):
    back_up(store, str(backup := tmp_path / "backup"))
    snapshot, before = shutil.copytree(backup, tmp_path / "snapshot"), Release(folder)
    refuse(store, str(built / "in/emma.wav"), "A steward", "a name is said")
    take_down(store, origin=[str(built / "in/sara.wav")])
    after, write = Release(folder), FolderObjects.write
    gone = [before.files[f"{key}.flac"] for key in before.rows.keys() - after.rows.keys()]
    assert traces(backup, b"sara.wav") == traces(backup / "public", *gone) == []
    shutil.rmtree(folder)

    moved = backup.rename(tmp_path / "moved")
    with pytest.raises(PhoneError, match="cannot tell what has been taken down since"):
        restore(str(snapshot), str(folder), Settings())

    def watched(objects, key, data):
        write(objects, key, data)
        assert not key.startswith("public/") or traces(folder / "public", *gone) == []

    monkeypatch.setattr(FolderObjects, "write", watched)
    restored = restore(str(snapshot), str(folder), Settings(), newest=str(moved))
    release(restored, Settings())
    assert Release(folder).files == after.files
    assert (traces(folder, b"sara.wav", (built / "in/sara.wav").read_bytes()), verify(restored, 1)) == ([], [])
    with pytest.raises(PhoneError, match="is newer than the store"):
        back_up(restored, str(moved))


def test_a_backup_keeps_what_the_store_has_lost_and_never_replaces_a_store(store, folder, tmp_path):
    back_up(store, str(backup := tmp_path / "backup"))
    (lost := next(folder.glob("private/originals/*"))).unlink()
    back_up(store, str(backup))
    assert (backup / lost.relative_to(folder)).exists()
    for place in (shutil.copytree(folder, tmp_path / "twin"), folder / "public/backup", tmp_path):
        with pytest.raises(PhoneError, match="a place of its own"):
            back_up(store, str(place))
    with pytest.raises(PhoneError, match="is not empty"):
        restore(str(backup), str(folder), Settings())


def test_an_unreachable_backup_stops_no_takedown_but_is_an_error_until_it_is_mended(store, folder, built, tmp_path):
    back_up(store, str(backup := tmp_path / "backup"))
    unplugged = backup.rename(tmp_path / "unplugged")
    with pytest.raises(PhoneError, match="may still hold what was taken out"):
        take_down(store, origin=[str(built / "in/sara.wav")])
    assert traces(folder, b"sara.wav") == []
    unplugged.rename(backup)
    withdraw(store, Settings())
    assert traces(backup, b"sara.wav") == []


@pytest.mark.parametrize("lost", [[layout.SECRET], [layout.SECRET, layout.MARKER]])
def test_a_lost_key_is_an_error_and_is_never_made_anew(folder, built, build, lost):
    for key in lost:
        (folder / key).unlink()
    with pytest.raises(PhoneError, match=r"restore it from a backup|is not a store"):
        build(built / "in")
    assert not (folder / layout.SECRET).exists()


def test_another_store_s_key_is_refused(folder):
    (folder / layout.SECRET).write_text("0" * 64)
    with pytest.raises(PhoneError, match="is not this store's key"):
        Store(str(folder))


def test_a_backup_takes_no_damaged_file_and_no_loss_from_the_catalogue(store, folder, built, tmp_path):
    refuse(store, str(built / "in/emma.wav"), "A steward", "a name is said")
    withdraw(store, Settings())
    back_up(store, str(backup := tmp_path / "backup"))
    paths = [next(folder.glob(where)) for where in ("private/originals/*", "private/**/*.flacs", "public/**/*.tar")]
    whole = {backup / path.relative_to(folder): path.read_bytes() for path in paths}
    for path in paths:
        path.write_bytes(b"")
    with pytest.raises(PhoneError, match="3 damaged files"):
        back_up_whole(store, str(backup))
    assert {path: path.read_bytes() for path in whole} == whole
    shutil.rmtree(folder / layout.CATALOGUE / "decisions")
    with pytest.raises(PhoneError, match="lost some of its table decisions"):
        back_up(store, str(backup))


def test_a_restore_brings_back_no_file_that_its_donor_removed(store, folder, tmp_path):
    back_up(store, str(backup := tmp_path / "backup"))
    snapshot = shutil.copytree(backup, tmp_path / "snapshot")
    store.catalogue.recordings.put([store.catalogue.recordings.read()[0].model_copy(update={"is_gone": True})])
    withdraw(store, Settings())
    after = Release(folder).files
    shutil.rmtree(folder)
    release(restore(str(snapshot), str(folder), Settings()), Settings())
    assert Release(folder).files == after != Release(snapshot).files


def test_a_backup_that_was_cut_short_restores_no_erased_original(store, folder, built, tmp_path, monkeypatch):
    back_up(store, str(backup := tmp_path / "backup"))
    monkeypatch.setattr("phone_ingest.pipeline.maintaining.backup._surplus", Mock(side_effect=OSError("unplugged")))
    with pytest.raises(PhoneError, match="unplugged"):
        take_down(store, origin=[str(built / "in/sara.wav")])
    shutil.rmtree(folder)
    restore(str(backup), str(folder), Settings())
    assert traces(folder, b"sara.wav", (built / "in/sara.wav").read_bytes()) == []


def test_no_new_store_takes_the_place_of_one_that_vanished(store, folder, built, tmp_path, build):
    back_up(store, backup := str(tmp_path / "backup"))
    shutil.rmtree(folder)
    with pytest.raises(PhoneError, match="is gone: mount it, or restore it"):
        build(built / "in", settings=Settings(backup=backup))
    assert not (folder / layout.SECRET).exists()


def test_a_lost_manifest_or_shard_stops_the_next_release_and_costs_nothing_else(store, folder):
    grant(store, [0], OPEN.model_copy(update={"license": "CC-BY-SA-4.0"}))
    release(store, Settings())
    latest = (folder / "public/latest.json").rename(folder / "aside")
    with pytest.raises(PhoneError, match=r"copy public/releases/000002\.json to it"):
        withdraw(store, Settings())
    latest.rename(folder / "public/latest.json")
    (
        folder / "public" / next(s["url"] for s in Release(folder).manifest["shards"] if s["pool"] == "share-alike")
    ).unlink()
    grant(store, [2], OPEN.model_copy(update={"license": "CC-BY-4.0"}))
    with pytest.raises(PhoneError, match=r"not published, since public/shards/share-alike/.* is missing"):
        release(store, Settings())


def test_a_large_store_s_backup_lists_only_the_day_s_share_and_what_is_new_or_erased(tmp_path, monkeypatch):
    def held(place):
        return {key for folder in layout.BY_CONTENT for key in open_objects(str(place)).keys(folder)}

    def beginnings_listed(work):
        listed, entries = [], FolderObjects.entries
        with monkeypatch.context() as patch:
            patch.setattr(FolderObjects, "entries", lambda *given: listed.append(given[1:]) or entries(*given))
            work()
        return {beginning for folder, *given in listed if folder in layout.BY_CONTENT for beginning in given[0]}

    monkeypatch.setattr(upkeep, "LISTED_WHOLE", 0)
    world, backup = Invented(tmp_path / "store", least_hours=10), tmp_path / "backup"
    origins = [world.add([n], clips=1, text=False) for n in range(20)]
    world.release()
    back_up(world.store, str(backup))
    world.add([99], clips=1)
    world.release()
    listed = beginnings_listed(lambda: back_up(world.store, str(backup)))
    assert held(backup) == held(world.folder)
    assert 0 < len(listed) <= 3
    assert all(listed)
    assert not any((backup / table).exists() for table in layout.DERIVED)

    before = held(backup)
    listed = beginnings_listed(lambda: take_down(world.store, origin=origins[:3]))
    assert held(backup) == held(world.folder) < before
    assert 0 < len(listed) <= 4
    assert all(listed)


def test_a_takedown_erases_every_transcript_that_a_recording_has_had_from_the_backup_too(tmp_path, monkeypatch):
    monkeypatch.setattr(upkeep, "LISTED_WHOLE", 0)
    store, backup = Store(str(tmp_path / "store"), create=True), tmp_path / "backup"
    audio, drafts = (
        talk(["sara"]).save(tmp_path / "in/a.wav"),
        (b"La prima stesura", b"La seconda", b"La terza, e basta"),
    )
    for draft in drafts:
        audio.with_suffix(".txt").write_bytes(draft)
        _ingest(store, local_items(audio, Rights(), Description()))
        back_up(store, str(backup))
    assert all(traces(place, draft) for place in (tmp_path / "store", backup) for draft in drafts)
    take_down(store, origin=[str(audio)])
    assert traces(tmp_path / "store", *drafts) == traces(backup, *drafts) == []
