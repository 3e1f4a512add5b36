"""A crash at every single write: readers see whole releases meanwhile, and the next run finishes the work."""

from pathlib import Path

import soundfile

from phone_ingest.pipeline.maintaining.audit import lineage, verify
from phone_ingest.pipeline.release import release, withdraw
from phone_ingest.pipeline.stewarding.targets import Request
from phone_ingest.pipeline.takedown import record_takedown
from phone_ingest.store import layout
from phone_ingest.store.store import Store
from tests.faults.conftest import SETTINGS, built, keys_of
from tests.faults.harness import crashes, published, releases, traces
from tests.invented import Invented
from tests.material import Release


def test_a_first_build(origins, tmp_path):
    def spans(folder):
        """Keys differ with the store's secret."""
        return lineage(Store(str(folder))).drop_columns("key").to_pylist()

    path, folder = Path(origins["altra"]), tmp_path / "store"
    crashed = crashes(folder, lambda: built(path, folder))
    assert len(crashed) > 20
    expected = spans(folder)
    assert expected
    for copy in crashed:
        assert all(len(files) in (0, 2 * len(expected)) for files in releases(copy).values()), copy
        built(path, copy)
        assert spans(copy) == expected, copy
        assert releases(copy).keys() == releases(folder).keys(), copy
        assert verify(Store(str(copy)), 1) == [], copy


def test_a_release_that_merges_new_clips_into_a_small_shard(tmp_path):
    """A lost right is withdrawn by the same writes as the takedown below."""
    world = Invented(folder := tmp_path / "store")
    world.add([0], clips=2, text=False, heard=False)
    world.release()
    world.add([1], clips=2, text=False, heard=False)
    world.commit()
    before = releases(folder)
    crashed = crashes(folder, lambda: release(world.store, SETTINGS))
    after = releases(folder)
    assert len(crashed) > 20
    assert after["public/latest.json"].keys() > before["public/latest.json"].keys()
    for copy in crashed:
        assert all(files in (*before.values(), *after.values()) for files in releases(copy).values()), copy
        release(reopened := Store(str(copy)), SETTINGS)
        assert releases(copy) == after, copy
        assert verify(reopened, 1) == [], copy


def test_a_takedown_of_one_recording_and_part_of_another(store, folder, origins):
    before, keys = (
        Release(folder).files,
        [*keys_of(folder, origins["ritirata"]), keys_of(folder, origins["dialogo"])[1]],
    )
    secrets = b"ritirata", Path(origins["ritirata"]).read_bytes(), *(before[f"{key}.flac"] for key in keys)
    receipt = record_takedown(store, Request(origin=[origins["ritirata"]], key=keys[-1:]), "A steward", "asked to")
    (cut,) = (cut for cut in receipt.cuts if cut.spans)
    crashed = crashes(folder, lambda: withdraw(store, SETTINGS))
    after = releases(folder)
    assert len(crashed) > 20
    assert after["public/latest.json"] == {name: data for name, data in before.items() if name[:24] not in keys}
    for copy in crashed:
        assert releases(copy).keys() == after.keys(), copy
        withdraw(reopened := Store(str(copy)), SETTINGS)
        assert releases(copy) == after, copy
        assert traces(copy, *secrets) == [], copy
        assert not soundfile.read(copy / layout.original(cut.content))[0][slice(*cut.spans[0])].any(), copy
        assert published(copy)["public/removed.txt"].decode().split() == sorted(keys), copy
        assert verify(reopened, 1) == [], copy
