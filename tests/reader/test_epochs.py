import json
import subprocess
import sys
from collections import Counter
from itertools import islice
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.utils.data import DataLoader

from phone_ingest import load
from phone_ingest.errors import PhoneError
from phone_ingest.reader.dataset import Reader, ReadOptions
from phone_ingest.reader.ranks import Place
from phone_ingest.reader.selection import Selection
from tests.conftest import ROOT
from tests.reader.releases import keys, serve

pytestmark = pytest.mark.filterwarnings("ignore:This DataLoader will create", "ignore:.*fork")
SIZES = st.lists(st.integers(1, 40), min_size=1, max_size=9)


class Counted(Selection):
    """Shards that are only their sizes."""

    fingerprint = "counted"

    @property
    def sizes(self):
        return list(self.parts)

    def fetch(self, run):
        assert 0 <= run.start < run.stop <= self.parts[run.part]
        return [{"__key__": (run.part, at), "repeat": False} for at in range(run.start, run.stop)]


def counted(sizes, rank, seed=0, shuffle=True, pad=False):
    return Reader(Counted((), tuple(sizes)), ReadOptions(seed, shuffle, decode=False, pad=pad, rank=rank))


def by_worker(reader, workers):
    for number in range(workers):
        with mock.patch("phone_ingest.reader.dataset.loader_worker", return_value=Place(number, workers)):
            yield list(reader)


def batches_of(reader, workers, size):
    """In a loader's order."""
    lanes = list(map(keys, by_worker(reader, workers)))
    return [batch for at in range(0, len(reader), size) for lane in lanes if (batch := lane[at : at + size])]


@settings(max_examples=60)
@given(SIZES, st.integers(1, 7), st.integers(1, 4), st.integers(0, 9), st.booleans(), st.booleans())
def test_ranks_get_equal_counts_and_no_sample_twice(sizes, world, workers, seed, shuffle, pad):
    readers = [counted(sizes, Place(rank, world), seed, shuffle, pad) for rank in range(world)]
    ranks = [list(by_worker(reader, workers)) for reader in readers]
    assert len({tuple(map(len, lanes)) for lanes in ranks}) == 1
    assert sum(map(len, ranks[0])) == len(readers[0]) > 0
    samples = [sample for lanes in ranks for lane in lanes for sample in lane]
    seen, total = Counter(keys(sample for sample in samples if not sample["repeat"])), sum(sizes)
    assert set(seen.values()) == {1}
    assert len(seen) == (total if pad or total < world else total - total % world)
    assert len(samples) - len(seen) < world


@settings(max_examples=60)
@given(SIZES, st.integers(1, 3), st.integers(1, 4), st.integers(1, 7), st.booleans(), st.data())
def test_resuming_gives_the_rest_of_the_epoch(sizes, world, workers, size, pad, data):
    rank = Place(world - 1, world)
    (first := counted(sizes, rank, seed=5, pad=pad)).set_epoch(3)
    whole = batches_of(first, workers, size)
    done = data.draw(st.integers(0, len(whole)))
    (second := counted(sizes, rank, pad=pad)).load_state_dict(first.state_dict(done, size))
    second.set_epoch(3)
    assert batches_of(second, workers, size) == whole[done:]
    for reader in (first, second):
        reader.set_epoch(4)
    assert batches_of(second, workers, size) == batches_of(first, workers, size)


def test_a_worker_may_keep_its_own_state():
    """As under torchdata's StatefulDataLoader."""
    with mock.patch("phone_ingest.reader.dataset.loader_worker", return_value=Place(1, 3)):
        first, second = counted([30, 11], Place()), counted([30, 11], Place())
        whole = keys(first)
        read = keys(islice(first, 8))
        second.load_state_dict(first.state_dict())
        assert read + keys(second) == whole


def test_the_order_follows_seed_and_epoch_and_mixes_shards(uneven):
    def order(seed, epoch):
        (corpus := load(uneven.url, seed=seed)).set_epoch(epoch)
        return tuple(keys(corpus))

    assert order(0, 0) == order(0, 0)
    assert len({order(0, 0), order(0, 1), order(1, 0), tuple(keys(load(uneven.url, shuffle=False)))}) == 4
    assert len({sample["shard"] for sample in islice(load(uneven.url), 12)}) > 1


def test_what_is_left_over_changes_with_the_epoch():
    readers, seen = [counted([11], Place(rank, 4)) for rank in range(4)], set()
    for epoch in range(8):
        for reader in readers:
            reader.set_epoch(epoch)
            seen.update(keys(reader))
    assert len(seen) == 11


def test_a_launchers_variables_divide_the_epoch_but_not_each(uneven, monkeypatch, caplog):
    monkeypatch.setenv("RANK", "1")
    monkeypatch.setenv("WORLD_SIZE", "4")
    corpus = load(uneven.url)
    assert "pass version=" in caplog.text
    assert (len(keys(corpus)), len(set(keys(corpus.each())))) == (10, 41)


def test_a_checkpoint_keeps_its_release_and_skips_what_was_read(releases, site):
    releases.publish(releases.clips(30))
    corpus = load(serve(site, releases), seed=4)
    site.requests.clear()
    whole, requests = keys(corpus), len(site.requests)
    assert keys(islice(corpus, 25)) == whole[:25]
    state = json.loads(json.dumps(corpus.state_dict()))
    releases.publish(releases.clips(5))
    resumed = load(url := serve(site, releases), resume=state)
    site.requests.clear()
    assert keys(resumed) == whole[25:]
    assert len(site.requests) < requests / 2
    with pytest.raises(PhoneError, match="pass it to load"):
        load(url).load_state_dict(state)
    with pytest.raises(PhoneError, match="as many"):
        load(url, resume=state, rank=0, world_size=2)


def test_persistent_workers_follow_epochs_and_resume(uneven):
    def loader(corpus):
        return DataLoader(corpus, 4, num_workers=2, collate_fn=keys, persistent_workers=True)

    batches, epochs = loader(corpus := load(uneven.url)), []
    for epoch in (0, 1, 2, 1):
        corpus.set_epoch(epoch)
        epochs.append(list(batches))
    assert epochs[0] != epochs[1] == epochs[3]
    with pytest.raises(PhoneError, match="read ahead"):
        corpus.state_dict()

    batches = loader(resumed := load(uneven.url, resume=corpus.state_dict(batches=3, batch_size=4)))
    with pytest.raises(PhoneError, match="2 workers"):
        list(resumed)
    assert list(batches) == epochs[1][3:]
    resumed.set_epoch(2)
    assert list(batches) == epochs[2]


def test_two_real_ranks_with_two_workers_each(releases, tmp_path):
    """Three unequal shards, a dev set of one shard, a release between the ranks' starts, and then a takedown."""
    releases.publish(releases.clips(29), releases.clips(2), releases.clips(10), releases.clips(5, split="dev"))
    train, dev = (set(keys(load(releases.url, split=split))) for split in ("train", "dev"))
    command = [sys.executable, "-m", "tests.reader.rank", releases.shelf.objects.url, tmp_path]
    ranks = [subprocess.Popen([*command, str(rank)], cwd=ROOT) for rank in range(2)]
    try:
        assert [rank.wait(240) for rank in ranks] == [0, 0]
    finally:
        for rank in ranks:
            rank.kill()
    first, second = (json.loads((tmp_path / f"{rank}.json").read_text()) for rank in range(2))

    def unrepeated(name):
        assert len(first[name]) == len(second[name])
        found = [key for key, repeat in first[name] + second[name] if not repeat]
        assert len(found) == len(set(found))
        return set(found)

    assert first["version"] == second["version"] == 1 < releases.shelf.latest().version
    assert len(unrepeated("train") & train) == 2 * len(first["train"]) == 40
    assert unrepeated("dev") == dev
    left = set(keys(load(releases.url, version=1)))
    assert len(first["revised"]) == 20
    assert len(left) - 1 <= len(unrepeated("revised")) <= len(left) == 32
    assert {key for key, _ in first["revised"] + second["revised"]} <= left
