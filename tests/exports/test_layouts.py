import csv
import json
import re
import tarfile
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
import soundfile
import yaml

from phone_ingest.exports import fairseq, kaldi, ljspeech
from phone_ingest.exports.parts import Part, Site
from phone_ingest.pipeline.exporting.export import LAYOUTS
from tests.exports.conftest import keys_in
from tests.material import RATE, Release


@pytest.fixture(scope="module")
def release(built):
    return Release(built / "store")


def keys_of(release, subset):
    return {key for key, row in release.rows.items() if row["subset"] == subset}


def same_audio(floats, release, key):
    return np.array_equal(np.ravel(floats) * 2**15, release.audio(key))


def test_lhotse_reads_its_export(export, release):
    import lhotse

    out = export("lhotse", "--shards", 3)
    assert len(list(out.glob("train/recording.*.tar"))) == 3
    for name, subset in (("train", "transcribed"), ("untranscribed", "untranscribed")):
        cuts = list(lhotse.CutSet.from_shar(in_dir=out / name))
        assert sorted(cut.id for cut in cuts) == sorted(keys_of(release, subset))
        for cut in cuts:
            lhotse.validate(cut, read_data=True)
            (said,), row = cut.supervisions, release.rows[cut.id]
            assert same_audio(cut.load_audio(), release, cut.id)
            assert (said.text, said.speaker, said.custom.get("written")) == (
                row["normalized"],
                row["speaker_id"],
                row["text"],
            )


def test_datasets_reads_its_export(export, release, tmp_path):
    import datasets

    out = export("huggingface", "--shards", 2)
    for name, subset in ((None, "transcribed"), ("untranscribed", "untranscribed")):
        loaded = datasets.load_dataset(str(out), name, split="train", cache_dir=tmp_path / "cache")
        assert sorted(loaded["key"]) == sorted(keys_of(release, subset))
        for sample in loaded:
            assert same_audio(sample["audio"].get_all_samples().data.numpy(), release, sample["key"])
            assert sample["text"] == release.rows[sample["key"]]["text"]


@pytest.mark.parametrize("name", ["plain", 'it\'s "$HOME" | here'])
def test_lhotse_s_importer_reads_a_kaldi_export(export, release, name):
    from lhotse.kaldi import load_kaldi_data_dir

    out = export("kaldi", name=name)
    recordings, supervisions, _ = load_kaldi_data_dir(out / "train", RATE)
    assert {said.id.rpartition("-")[2] for said in supervisions} == keys_of(release, "transcribed")
    for said in supervisions:
        row = release.rows[said.id.rpartition("-")[2]]
        assert (said.text, said.speaker, said.gender) == (row["normalized"], row["speaker_id"], row["sex"][0])
        assert same_audio(recordings[said.id].load_audio(), release, row["key"])
    for table in (out / "train").iterdir():
        assert (listed := table.read_bytes().splitlines()) == sorted(set(listed))
    by_speaker = [line.split() for line in (out / "train/spk2utt").read_text().splitlines()]
    assert (out / "train/utt2spk").read_text().splitlines() == [f"{u} {who}" for who, *own in by_speaker for u in own]
    assert not (out / "untranscribed/text").exists()


def test_nemo_s_shards_are_equal_and_the_remainder_is_kept(export, release, caplog):
    wanted = keys_of(release, "transcribed")
    out, found = export("nemo", "--shards", len(wanted) - 2), []
    assert "train_remainder/ holds 2" in caplog.text
    for folder in (out / "train", out / "train_remainder"):
        metadata, whole = yaml.safe_load((folder / "metadata.yaml").read_text()), ""
        assert len(list(folder.glob("audio_*.tar"))) == metadata["dataset_config"]["num_shards"]
        for number in range(metadata["dataset_config"]["num_shards"]):
            whole += (listed := (folder / f"sharded_manifests/manifest_{number}.json").read_text())
            entries = [json.loads(line) for line in listed.splitlines()]
            assert len(entries) == metadata["num_samples_per_shard"]
            with tarfile.open(folder / f"audio_{number}.tar") as tar:
                for member, entry in zip(tar, entries, strict=True):
                    found.append(key := member.name.removesuffix(".flac"))
                    assert tar.extractfile(member).read() == release.files[entry["audio_filepath"]]
                    assert (entry["shard_id"], entry["text"]) == (number, release.rows[key]["normalized"])
                    assert entry["duration"] == len(release.audio(key)) / RATE
        assert (folder / "tarred_audio_manifest.json").read_text() == whole
    assert sorted(found) == sorted(wanted)


def test_fairseq_s_labels_line_up_with_its_manifest(export, release):
    out = export("fairseq")
    root, *files = (out / "train.tsv").read_text().splitlines()
    words, letters = ((out / f"train.{kind}").read_text().splitlines() for kind in ("wrd", "ltr"))
    assert len(files) == len(keys_of(release, "transcribed"))
    for line, sentence, spelt in zip(files, words, letters, strict=True):
        path, key, length = re.fullmatch(r"(../(\w+)\.flac)\t(\d+)", line).groups()
        assert same_audio(audio := soundfile.read(f"{root}/{path}")[0], release, key)
        assert (len(audio), sentence) == (int(length), release.rows[key]["normalized"])
        assert spelt.replace(" ", "").split("|") == [*sentence.split(), ""]
    counts = (line.split(" ") for line in (out / "dict.ltr.txt").read_text().splitlines())
    assert {letter: int(count) for letter, count in counts} == Counter(" ".join(letters).split())
    assert len((out / "untranscribed.tsv").read_text().splitlines()) == 1 + len(keys_in(out)) - len(files)


def test_text_cannot_add_a_field_or_a_line(release, tmp_path):
    text, key = '"a|b\tc\nd\u2028e\r\x85f', min(release.rows)
    row = release.rows[key] | {"text": text, "normalized": text, "speaker_id": None}
    item = row | {"flac": release.files[f"{key}.flac"], "audio": release.audio(key), "rate": RATE}
    for layout in (fairseq, kaldi, ljspeech):
        layout.write([Part("train", pa.Table.from_pylist([row]), iter([item]))], Site(tmp_path, tmp_path))
    assert (tmp_path / "train.ltr").read_text() == '" a | b | c | d | e | f |\n'
    assert (tmp_path / "train/text").read_text() == f'{key}-{key} "a|b c d e f\n'
    with (tmp_path / "metadata.csv").open() as table:
        assert list(csv.reader(table, delimiter="|")) == [[key, "“a b c d e f", "“a b c d e f"]]


def test_lhotse_gets_word_times(release, tmp_path):
    import lhotse

    row = release.rows[key := min(release.rows)] | {"words": [{"text": "sì", "start_s": 0.25, "end_s": 0.75}]}
    part = Part("train", pa.Table.from_pylist([row]), iter([row | {"flac": release.files[f"{key}.flac"]}]))
    LAYOUTS["lhotse"]([part], Site(tmp_path, tmp_path))
    ((word,),) = (cut.supervisions[0].alignment["word"] for cut in lhotse.CutSet.from_shar(in_dir=tmp_path / "train"))
    assert (word.symbol, word.start, word.end) == ("sì", 0.25, 0.75)
