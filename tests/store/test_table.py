import random

import pytest
from deltalake import write_deltalake

from phone_ingest.records import Member, Note, ShardLineage
from phone_ingest.store import data_file
from phone_ingest.store import table as table_module
from phone_ingest.store.objects import open_objects
from phone_ingest.store.table import Table


def shard(draws):
    terms = draws.choice([("open", "CC0-1.0"), ("internal", None)])
    members = [
        Member(f"{draws.random()}", f"r{draws.randrange(5)}", "e", *terms, "none", False, start, start + 1, 1)
        for start in range(draws.randrange(4))
    ]
    return ShardLineage(url=f"l'{draws.randrange(40)}", members=members)


@pytest.mark.parametrize("seed", range(2))
def test_every_way_of_reading_agrees_with_a_dict_whatever_wrote_the_files(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(data_file, "READ_AHEAD", 512)
    writer, reader = (Table(open_objects(str(tmp_path)), "t", ShardLineage, "url", read_together=3) for _ in "wr")
    draws, truth = random.Random(seed), {}
    for step in range(12):
        writer.put(new := [shard(draws) for _ in range(8)])
        truth |= {one.url: one for one in new}
        writer.delete(gone := draws.sample(sorted(truth), step % 3))
        truth = {url: one for url, one in truth.items() if url not in gone}
        if step % 4 == 3:
            writer.compact()
            writer.forget_history()

        assert {one.url: one for one in reader.read()} == truth
        assert sorted(reader.arrow(["url"])[0].to_pylist()) == sorted(truth)
        some = {*draws.sample(sorted(truth), 3), "none such"}
        assert set(reader.stream_as(ShardLineage, some)) == {truth[url] for url in some & truth.keys()}
        items = [
            tuple(row.values())
            for part in reader.unnested("members", ["key", "license"], some)
            for row in part.to_pylist()
        ]
        assert sorted(items) == sorted(
            (url, m.key, m.license) for url in some & truth.keys() for m in truth[url].members
        )


@pytest.mark.parametrize("is_new_table", [True, False])
def test_a_writer_that_stalled_past_its_lock_doubles_no_key(tmp_path, monkeypatch, is_new_table):
    stalled, other = (Table(open_objects(str(tmp_path)), "t", Note, "name") for _ in "so")
    other.put([] if is_new_table else [Note(name="earlier", value="")])

    def overtaken(*arguments, **options):
        monkeypatch.undo()
        other.put([Note(name="a", value="1")])
        write_deltalake(*arguments, **options)

    monkeypatch.setattr(table_module, "write_deltalake", overtaken)
    stalled.put([Note(name="a", value="1")])
    assert other.read(["a"]) == [Note(name="a", value="1")]
