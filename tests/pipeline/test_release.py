import shutil

import pytest

from phone_ingest.errors import PhoneError
from phone_ingest.pipeline.build import build as build_store
from phone_ingest.pipeline.maintaining.audit import verify
from phone_ingest.pipeline.release import release
from phone_ingest.pipeline.releasing import publisher
from phone_ingest.records import Description, Rights
from phone_ingest.settings import Settings
from phone_ingest.store.store import Store
from tests.faults.harness import flip_a_bit
from tests.material import Release, everything_in, talk

OPEN = Rights(license="CC0-1.0", creator="The test suite")


@pytest.fixture(scope="module")
def analysed(tmp_path_factory):
    """Twelve recordings, all internal so far."""
    root = tmp_path_factory.mktemp("analysed")
    for n in range(12):
        talk(["sara", "nicola", "emma"], gap=0.6 + n / 50).save(root / f"in/{n:02d}.wav")
    build_store(root / "in", str(root / "store"), Rights(), Description(), Settings())
    return root / "store"


@pytest.fixture
def folder(analysed, tmp_path):
    return shutil.copytree(analysed, tmp_path / "store")


@pytest.fixture
def store(folder):
    return Store(str(folder))


def grant(store, numbers, rights=OPEN):
    recordings = sorted(store.catalogue.recordings.read(), key=lambda recording: recording.origin)
    store.catalogue.recordings.put([recordings[n].model_copy(update={"rights": rights}) for n in numbers])


def test_shards_are_reproducible_and_of_equal_size(store, folder, tmp_path):
    grant(store, range(12))
    twin = shutil.copytree(folder, tmp_path / "twin")
    for url in (folder, twin):
        release(Store(str(url)), Settings(shard_mb=1))
    shards = Release(folder).manifest["shards"]
    assert shards == Release(twin).manifest["shards"]
    assert len(shards) > 1
    assert all(0.5e6 < shard["size"] < 1.1e6 for shard in shards)


def test_nights_keep_full_shards_merge_small_ones_and_retain_eight_releases(store, folder):
    settings, full = Settings(shard_mb=1), set()
    for night in range(12):
        grant(store, [night])
        release(store, settings)
        shards = Release(folder).manifest["shards"]
        assert full <= {shard["url"] for shard in shards}
        full = {shard["url"] for shard in shards if shard["size"] >= 0.4e6}
        assert len(shards) - len(full) <= 1
    assert full
    assert len(Release(folder).column("recording_id")) == 12
    assert len(list((folder / "public/releases").iterdir())) == 8
    assert verify(store, 1) == []


def test_taking_a_recording_out_rewrites_only_its_mixing_group(store, folder, monkeypatch):
    monkeypatch.setattr(publisher, "MIXING_GROUP", 50 * 16_000)
    grant(store, range(12))
    release(store, Settings(shard_mb=1))
    before = Release(folder)
    grant(store, [0], Rights())
    release(store, Settings(shard_mb=1))
    after = Release(folder)
    assert len(before.column("shard") - after.column("shard")) == 1 < len(before.column("shard"))
    assert after.files.items() < before.files.items()


@pytest.mark.parametrize("pattern", ["shards/**/*.tar", "metadata/*", "credits/*"])
@pytest.mark.parametrize(("harm", "word"), [(flip_a_bit, "damaged"), (lambda path: path.unlink(), "missing")])
def test_verify_finds_a_changed_or_lost_file(store, folder, pattern, harm, word):
    (path,) = (folder / "internal").glob(pattern)
    harm(path)
    (problem,) = verify(store, 1)
    assert path.name in problem
    assert word in problem


def test_verify_finds_a_stray_file_and_a_release_leaves_it_alone(store, folder):
    (folder / "public/notes.txt").touch()
    release(store, Settings())
    assert verify(store, 1) == ["public/notes.txt belongs to no release"]


def test_verify_finds_clips_that_lost_their_right(store):
    grant(store, [0])
    release(store, Settings())
    grant(store, [0], Rights())
    assert "public/ holds clips of" in verify(store, 1)[0]


def test_a_damaged_bundle_is_not_published_under_a_new_checksum(store, folder):
    for bundle in folder.glob("private/results/*/*.flacs"):
        flip_a_bit(bundle)
    grant(store, [0])
    before = everything_in(folder / "public")
    with pytest.raises(PhoneError, match="is damaged"):
        release(store, Settings())
    assert everything_in(folder / "public") == before


def test_a_lost_catalogue_does_not_empty_or_double_the_release(store, folder):
    before = everything_in(folder / "internal")
    for table in ("recordings", "analyses", "shards"):
        kept = shutil.move(folder / "private/catalogue" / table, folder / "elsewhere")
        with pytest.raises(PhoneError, match="restore"):
            release(store, Settings())
        shutil.move(kept, folder / "private/catalogue" / table)
    assert everything_in(folder / "internal") == before
