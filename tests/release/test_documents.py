"""A release, as the trainers' own libraries read it."""

import json
import shutil
import subprocess
import sys

import pytest

import phone_ingest
from phone_ingest.errors import PhoneError
from phone_ingest.pipeline.maintaining.audit import verify
from phone_ingest.pipeline.release import tag
from tests.conftest import ROOT
from tests.invented import LENGTH, Invented
from tests.material import Release, everything_in
from tests.pipeline.test_takedown import take_down


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    """Its latest release has been revised, and its folder also holds an older one's files."""
    world = Invented(tmp_path_factory.mktemp("documents"))
    for speaker in range(20):
        world.add([speaker], named=speaker == 19, region="Lazio" if speaker == 19 else None)
    world.release()
    world.add([20], text=False, rights={"license": "CC-BY-SA-4.0"})
    world.add([21], rights={"license": None})
    gone = world.add([22])
    world.release()
    take_down(world.store, origin=[gone])
    return world


@pytest.fixture(scope="module")
def release(world):
    return Release(world.folder)


def keys(release, **wanted):
    return sorted(key for key, row in release.rows.items() if wanted.items() <= row.items())


def test_webdataset_and_wids_read_every_sample(release, tmp_path):
    import webdataset
    import wids

    shards = [str(release.folder / shard["url"]) for shard in release.manifest["shards"]]
    assert sorted(sample["__key__"] for sample in webdataset.WebDataset(shards, shardshuffle=False)) == keys(release)
    for index in release.manifest["documents"]["indexes"]:
        dataset = wids.ShardListDataset(str(release.folder / index.pop("url")), cache_dir=str(tmp_path))
        assert sorted(dataset[n]["__key__"] for n in range(len(dataset))) == keys(release, **index)


def test_the_datasheet_is_a_card_that_datasets_loads_with_every_field_typed(release, tmp_path):
    import datasets

    for pool, subset in (("open", "transcribed"), ("share-alike", "untranscribed")):
        loaded = datasets.load_dataset(str(release.folder), f"{pool}-{subset}", cache_dir=str(tmp_path))
        for split, samples in loaded.items():
            wanted = keys(release, pool=pool, subset=subset, split=split.replace("validation", "dev"))
            assert sorted(samples["__key__"]) == wanted
            for sample in samples.cast_column("flac", datasets.Audio(decode=False)):
                assert sample["json"] == json.loads(release.files[f"{sample['__key__']}.json"])
                assert sample["flac"]["bytes"] == release.files[f"{sample['__key__']}.flac"]


def test_mlcroissant_validates_it_and_reads_the_rows_of_this_release_alone(release):
    import mlcroissant

    dataset = mlcroissant.Dataset(path := release.folder / "croissant.json")
    records = list(dataset.records("samples"))
    assert sorted(record["samples/key"].decode() for record in records) == keys(release)
    assert {record["samples/num_samples"] for record in records} == {LENGTH}
    required = "conformsTo", "name", "description", "license", "url", "creator", "datePublished", "distribution"
    assert all(json.loads(path.read_text())[name] for name in required)


def test_the_datasheet_has_the_revised_figures_and_the_checksums_hold(world, release):
    sheet = (release.folder / "README.md").read_text()
    for fact in ("0:10:30 of audio in 126 samples", "12 added", "**provisional**", "favours Whisper", "SNR, estimated"):
        assert fact in sheet
    assert "Not for distribution" in (world.folder / "internal/README.md").read_text()
    checked = subprocess.run(["sha256sum", "--check", "SHA256SUMS"], cwd=release.folder, capture_output=True, text=True)
    assert (checked.returncode, checked.stdout.count(".tar: OK")) == (0, len(release.manifest["shards"]))
    assert verify(world.store, 1) == []


def test_a_tagged_release_is_kept_and_revised_until_its_tag_is_deleted(tmp_path, monkeypatch, phone):
    monkeypatch.setattr("phone_ingest.release.shelf.RETAINED", 2)
    world = Invented(tmp_path / "store")
    gone, _ = world.add([0]), world.add([1])
    world.release()
    assert phone("tag", "v1.0", "--store", world.folder).returncode == 0
    for speaker in (2, 3, 4):
        world.add([speaker])
        world.release()
    for name in ("v1.0", "../up", "7"):
        with pytest.raises(PhoneError, match=r"already names|cannot be a tag"):
            tag(world.store, name)
    (world.folder / "public/tags.json").write_text("{damaged")
    take_down(world.store, origin=[gone])
    assert json.loads((world.folder / "public/tags.json").read_text()) == {"v1.0": 1}
    assert len(Release(world.folder, manifest="releases/000001.json").rows) == 6
    assert [int(path.stem) for path in sorted(world.folder.glob("public/releases/*"))] == [1, 3, 4]
    assert verify(world.store, 1) == []

    shutil.copy(world.folder / "internal/README.md", world.folder / "public")
    assert verify(world.store, 1) == ["public/README.md is not up to date"]
    tag(world.store, "v1.0", is_wanted=False)
    world.release()
    assert (verify(world.store, 1), len(list(world.folder.glob("public/releases/*")))) == ([], 2)


def test_the_published_schemas_are_current_and_a_release_meets_them(release, tmp_path):
    import jsonschema

    subprocess.run([sys.executable, ROOT / "tools/write_schemas.py", tmp_path], check=True)
    published, current = ({p.stem: data for p, data in everything_in(f).items()} for f in (ROOT / "schemas", tmp_path))
    assert published == current, "run `make schemas`"
    key, row = next(iter(release.rows.items()))
    examples = {"manifest": Release(release.folder.parent).manifest, "sample": json.loads(release.files[f"{key}.json"])}
    for name, example in (examples | {"row": row}).items():
        jsonschema.validate(example, json.loads(published[name]))


def test_our_reader_takes_both_areas_together_unless_they_were_split_differently(world, release):
    areas = [world.folder / "public", world.folder / "internal"]
    read = phone_ingest.load(areas, split=None, pools=["open", "share-alike", "internal"]).each()
    assert sorted(sample["__key__"] for sample in read) == sorted(release.rows | Release(world.folder, "internal").rows)
    other = shutil.copytree(areas[1], world.folder.parent / "drawn anew")
    (other / "latest.json").write_text(json.dumps(Release(world.folder, "internal").manifest | {"draw": "another"}))
    with pytest.raises(PhoneError, match="split differently"):
        phone_ingest.load([areas[0], other])
