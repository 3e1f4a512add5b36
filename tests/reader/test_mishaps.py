from contextlib import suppress
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
import webdataset
from hypothesis import given, settings
from hypothesis import strategies as st

from phone_ingest import load
from phone_ingest.errors import PhoneError, Transient
from phone_ingest.reader import fetching
from phone_ingest.release.shelf import RETAINED, Damaged
from phone_ingest.store.objects import Missing
from tests.material import talk
from tests.reader.releases import Releases, keys, noise, serve
from tests.standins.site import Answer


def is_sound(sample):
    return np.array_equal(sample["audio"] * 2**15, noise(sample["key"]))


@pytest.fixture(params=["web", "s3"])
def remote(request, site, monkeypatch):
    """The stand-in server passes for a bucket too."""
    monkeypatch.setenv("AWS_ENDPOINT_URL", site.url)
    return lambda releases: serve(site, releases).replace(
        f"{site.url}/", "s3://" if request.param == "s3" else f"{site.url}/"
    )


def test_a_takedown_is_followed_in_the_middle_of_an_epoch(store_url, caplog):
    releases = Releases(store_url)
    releases.publish(releases.clips(25), releases.clips(20), releases.clips(3))
    whole = keys(corpus := load(releases.url))
    stream = iter(corpus)
    read = keys(islice(stream, 2))
    releases.take_down(gone := {whole[0], *whole[20::2]})
    assert read + keys(stream) == [whole[0], *(key for key in whole if key not in gone)]
    assert caplog.text.count("was revised") == 1
    assert set(keys(corpus)) == set(whole) - gone
    assert is_sound(corpus.get(whole[21]))
    with pytest.raises(KeyError, match="withdrawn"):
        corpus.get(whole[20])


def test_ranks_keep_their_counts_through_takedowns(releases):
    releases.publish(doomed := releases.clips(20), releases.clips(7))
    ranks = [load(releases.url, version=1, rank=rank, world_size=3) for rank in range(3)]
    left = set(keys(ranks[0].each()))
    for gone in ({sample.key for sample, _ in doomed}, {min(left - {sample.key for sample, _ in doomed})}):
        releases.take_down(gone)
        left -= gone
        epochs = [list(rank) for rank in ranks]
        assert list(map(len, epochs)) == [9, 9, 9]
        samples = [sample for epoch in epochs for sample in epoch]
        assert set(keys(samples)) == left
        assert sorted(keys(sample for sample in samples if not sample["repeat"])) == sorted(left)
    releases.take_down(left)
    with pytest.raises(PhoneError, match="every selected sample has been withdrawn"):
        list(ranks[0])


def test_a_checkpoint_from_before_a_takedown_resumes_with_a_notice(releases, caplog):
    releases.publish(releases.clips(20))
    read = keys(islice(corpus := load(releases.url), 5))
    releases.take_down(read[:1])
    assert len(keys(load(releases.url, resume=corpus.state_dict()))) == 14
    assert "changed since the checkpoint" in caplog.text


def test_a_takedown_is_followed_where_missing_files_are_forbidden(releases, site, remote):
    before = releases.publish(releases.clips(8))
    whole = keys(corpus := load(url := remote(releases)))
    old_latest = site.pages["/public/latest.json"]
    releases.take_down(whole[:1])
    remote(releases)
    for path in (before.shards[0].url, before.shards[0].metadata):
        site.pages[f"/public/{path}"] = Answer(status=403)
    assert keys(corpus) == whole[1:]
    site.mishaps["/public/latest.json"].append(Answer(old_latest))  # as if the takedown came during `load`
    assert len(load(url)) == 7


def test_a_release_that_ages_out_is_followed_without_new_or_moved_samples(releases, caplog):
    releases.publish(staying := releases.clips(9), [releases.clip(key="moved")])
    corpus = load(releases.url)
    grown = releases.publish(releases.clips(5), [releases.clip(key="moved", split="test")])
    merged = releases.repack([grown.shards[0], *grown.shards[2:]])
    for _ in range(RETAINED):
        releases.release(merged)
    assert sorted(keys(corpus)) == sorted(sample.key for sample, _ in staying)
    assert "no longer kept" in caplog.text


def test_a_lost_shard_is_not_taken_for_a_takedown(releases):
    (shard,) = releases.publish(releases.clips(3)).shards
    Path(releases.url, shard.url).unlink()
    with pytest.raises(Missing, match=shard.sha256):
        list(load(releases.url))


def test_broken_connections_are_resumed(uneven, site, remote):
    shard = uneven.shelf.latest().shards[2]
    site.mishaps["/public/latest.json"] += [Answer(status=503), 50]
    site.mishaps[f"/public/{shard.url}"] += [Answer(status=503), *[1500] * 12, 0]
    samples = list(load(remote(uneven), subset="transcribed", shuffle=False))
    assert len(samples) == 10
    assert all(map(is_sound, samples))
    assert site.asked_for(shard.sha256)[3].headers["Range"].startswith("bytes=3000-")


def test_a_server_that_stays_down_raises(uneven, site, remote):
    corpus = load(remote(uneven))
    site.pages = dict.fromkeys(site.pages, Answer(status=500))
    with pytest.raises(Transient):
        list(corpus)


def test_a_server_that_ignores_ranges_still_serves(uneven, site):
    site.honours_ranges = False
    assert sum(map(is_sound, load(serve(site, uneven)))) == 41


def test_a_sparse_filter_skips_what_it_does_not_need(uneven, site, monkeypatch):
    monkeypatch.setattr(fetching, "WORTH_SKIPPING", 5000)
    corpus = load(serve(site, uneven), subset="transcribed")
    wanted = corpus.rows["key"].to_pylist()
    assert sum(map(is_sound, corpus.only([wanted[0], wanted[1], wanted[8]]).each())) == 3
    assert len(site.asked_for("tar$")) == 2


def test_any_damage_to_a_shard_raises_before_a_bad_sample(releases):
    (shard,) = releases.publish(releases.clips(8, text="Però sì.")).shards
    intact, corpus = (file := Path(releases.url, shard.url)).read_bytes(), load(releases.url)
    contents = [at for at, byte in enumerate(intact) if byte not in b"\0 "]  # not the padding, which nothing reads

    @settings(max_examples=120)
    @given(st.integers(0, len(contents) - 1), st.integers(1, 255), st.booleans())
    def damage(index, bits, truncate):
        at = contents[index]
        file.write_bytes(intact[:at] if truncate else intact[:at] + bytes([intact[at] ^ bits]) + intact[at + 1 :])
        with suppress(Damaged):
            assert all(is_sound(sample) and sample["text"] == "Però sì." for sample in corpus)
            pytest.fail("the damage went unnoticed")

    damage()
    for altered in (intact.replace("Però".encode(), "Perù".encode(), 1), intact[::-1].replace(b"reP", b"reB", 1)[::-1]):
        file.write_bytes(altered)
        with pytest.raises(Damaged, match="not what its metadata says"):
            list(corpus)


def test_a_shard_cut_between_samples_raises(uneven, site, remote):
    """Plain tar readers take it for a shorter shard."""
    corpus = load(remote(uneven), subset="transcribed", shuffle=False)
    row = corpus.rows.to_pylist()[5]
    site.pages[path] = site.pages[path := f"/public/{row['shard']}"][: row["offset"] - 512]
    with pytest.raises(Damaged, match="shorter"):
        list(corpus)


def test_altered_metadata_raises(releases):
    (shard,) = releases.publish(releases.clips(3)).shards
    with Path(releases.url, shard.metadata).open("ab") as file:
        file.write(b"!")
    with pytest.raises(Damaged):
        load(releases.url)


def test_files_with_dots_in_their_names_give_keys_without(build, tmp_path):
    """WebDataset ends a key at its first dot, and would lose the fields."""
    for name, voice in (("cap.1.wav", "sara"), ("clip_12.50.wav", "nicola")):
        talk([voice]).save(tmp_path / "audio" / name)
    build(tmp_path / "audio", protection="none")
    corpus = load(area := tmp_path / "store/public")
    shards = [str(area / shard.url) for shard in corpus.manifests[str(area)].shards]
    plain = {sample["__key__"]: sample["flac"] for sample in webdataset.WebDataset(shards, shardshuffle=False)}
    assert plain == {sample["key"]: sample["flac"] for sample in corpus}
    assert len(plain) >= 2
