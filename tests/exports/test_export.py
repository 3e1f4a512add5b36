import json

import pyarrow.parquet as pq
import pytest

from phone_ingest.errors import PhoneError
from phone_ingest.pipeline.exporting.export import Order, export_release, export_store
from phone_ingest.pipeline.release import withdraw
from phone_ingest.pipeline.stewarding.targets import Request
from phone_ingest.pipeline.takedown import record_takedown
from phone_ingest.settings import Settings
from phone_ingest.store.store import Store
from tests.exports.conftest import keys_in
from tests.invented import Invented
from tests.material import Release, everything_in

MARKER = "INTERNAL-DO-NOT-DISTRIBUTE.txt"


def test_a_trainer_exports_the_open_pool_with_its_terms_and_unrecorded(export, store):
    before, release = everything_in(store), Release(store)
    out = export("lhotse", "--url", store / "public")
    assert keys_in(out) == release.rows.keys()
    assert release.credits in (out / "CREDITS.txt").read_text()
    notice = (out / "NOTICE.txt").read_text()
    assert all(fact in notice for fact in ("CC-BY-4.0", f"version 1 of {store}/public", "public/removed.txt"))
    assert not (out / MARKER).exists()
    assert everything_in(store) == before


def test_internal_material_and_mixed_pools_are_marked(run, export, store, tmp_path):
    assert keys_in(export("nemo")) == Release(store).rows.keys()
    result = run("export", "huggingface", "both", "--store", store, "--pool", "open", "--pool", "internal")
    assert keys_in(tmp_path / "both") == Release(store).rows.keys() | Release(store, "internal").rows.keys()
    assert (tmp_path / "both" / MARKER).exists()
    for text in (result.err, *((tmp_path / "both" / name).read_text() for name in ("NOTICE.txt", "README.md"))):
        assert "INTERNAL" in text
        assert "mixes the pools open, internal" in text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("kaldi mine --store store", "not an empty folder"),
        ("kaldi mine/notes.txt --store store", "not an empty folder"),
        ("kaldi killed --store store", "running or was killed"),
        ("kaldi store/public/out --url store/internal --pool internal", "cannot go inside"),
        ("kaldi a\tb --store store", "control character"),
        ("espnet out --store store", "lhotse"),
        ("kaldi out --store store --hours nan", "hours"),
        ("kaldi out --store store --where loudness>3", "not a condition"),
        ("kaldi out --store store --version 9", "does not keep release 9"),
        ("kaldi out --url store/internal", "no sample meets"),
        ("tts out --url store/public", "needs --store"),
        ("tts out --store store", "needs --speaker; these have the most"),
    ],
)
def test_a_mistake_is_one_line_and_changes_nothing(run, store, tmp_path, options, message):
    (tmp_path / "killed/UNFINISHED").mkdir(parents=True)
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/notes.txt").write_text("mine")
    before = everything_in(tmp_path)
    assert message in run("export", *options.split(" ")).trouble
    assert everything_in(tmp_path) == before


def test_a_receipt_lists_just_the_exports_that_hold_its_audio_even_after_their_shard_is_gone(export, run, store):
    opened, rows = Store(str(store)), Release(store).rows
    whole = export("lhotse", name="whole")
    hers = export("nemo", "--where", "sex = 'female' OR text = 'Zanardi'", name="hers")
    small = export("fairseq", "--hours", 15 / 3600, "--subset", "transcribed", name="small")

    def holders(keys):
        return {str(out): len(held) for out in (whole, hers, small) if (held := keys & keys_in(out))}

    def removed():
        return set((store / "public/removed.txt").read_text().split())

    key = min(key for key in keys_in(hers) if rows[key]["subset"] == "transcribed")
    first = record_takedown(opened, Request(key=[key]), "me", "asked")
    assert "unfinished" in run("export", "kaldi", "late", "--store", store).trouble
    withdraw(opened, Settings())
    assert {copy.folder: copy.samples for copy in first.exports} == holders(earlier := removed())
    assert not (store / "public" / rows[key]["shard"]).exists()

    his = min(key for key in keys_in(small) if rows[key]["sex"] == "male")
    result = run("takedown", "--store", store, "--key", his, "--reason", "asked", "--yes")
    assert "also in 2 exports" in result.out
    assert all(str(small) in told.out for told in (result, run("receipts", "--store", store)))
    receipt = json.loads(run("receipts", "--store", store, "--json").out.splitlines()[-1])
    assert {copy["folder"]: copy["samples"] for copy in receipt["exports"]} == holders(removed() - earlier)
    assert "Zanardi" not in repr(opened.catalogue.exports.read())


def test_a_budget_is_of_train_and_tts_leaves_held_out_speakers_alone(run, tmp_path):
    invented = Invented(tmp_path / "many")
    for speaker in range(16):
        invented.add([speaker], named=True)
    invented.add([20], rights={"license": "CC-BY-SA-4.0"})
    released = invented.release()
    assert not run("export", "fairseq", "out", "--store", "many", "--hours", 41 / 3600).trouble
    rows = pq.read_table(tmp_path / "out/samples.parquet").to_pylist()
    assert {row["pool"] for row in rows} == {"open"}
    train = [row["speaker_id"] for row in rows if row["split"] == "train"]
    assert len(train) == len(set(train)) == 8
    for split in ("dev", "test"):
        held_out = [row for row, _ in released[split] if row["pool"] == "open"]
        listed = (tmp_path / f"out/{split}.tsv").read_text().splitlines()[1:]
        assert sorted(line[3:].partition(".")[0] for line in listed) == sorted(row["key"] for row in held_out)
        options = "--store", "many", "--where", "true", "--speaker", held_out[0]["speaker_id"]
        assert "has no clean" in run("export", "tts", "voice", *options).trouble


@pytest.mark.parametrize("is_recorded", [False, True])
def test_an_export_is_not_there_until_it_is_whole_and_a_takedown_overtakes_it(store, tmp_path, is_recorded):
    opened, order = Store(str(store)), Order(format="nemo", out=tmp_path / "out")
    key = min(key for key, row in Release(store).rows.items() if row["subset"] == "untranscribed")

    def meanwhile(done, total):
        assert [path.name for path in order.out.iterdir()] == ["UNFINISHED"]
        # Only the store can tell of a takedown that comes after its audio has been copied.
        if done == (total - 1 if is_recorded else 1):
            assert len(record_takedown(opened, Request(key=[key]), "me", "asked").exports) == is_recorded
            if not is_recorded:
                withdraw(opened, Settings())

    def start():
        if is_recorded:
            return export_store(opened, Settings(), order, "me", meanwhile)
        return export_release([str(store / "public")], order, meanwhile)

    with pytest.raises(PhoneError, match="withdrawn during the export"):
        start()
    assert not any(order.out.iterdir())
    assert not opened.catalogue.exports.read()
