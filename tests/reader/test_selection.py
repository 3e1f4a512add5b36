import io
import json
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

from phone_ingest import load
from phone_ingest.audio.pcm import to_flac
from phone_ingest.errors import PhoneError
from phone_ingest.reader.decoding import decoded
from phone_ingest.records import Area
from phone_ingest.release.schema import Row
from tests.reader.releases import Releases, keys, noise, serve


def test_samples_have_their_audio_and_their_row(store_url):
    releases = Releases(store_url)
    releases.publish(
        releases.clips(9), releases.clips(4, text="Però sì.", words=[{"text": "sì", "start_s": 0, "end_s": 1}])
    )
    corpus = load(releases.url)
    rows = {row["key"]: row for row in corpus.rows.to_pylist()}
    assert corpus.rows.column_names == list(Row.model_fields)
    assert sorted(keys(corpus)) == sorted(rows)
    assert keys(corpus.each()) == list(rows) == corpus.columns("key")["key"].to_pylist()
    for sample in corpus:
        assert sample.items() >= rows[sample["__key__"]].items()
        assert np.array_equal(sample["audio"] * 2**15, noise(sample["key"]))
    assert "audio" not in next(iter(load(releases.url, decode=False)))


@settings(max_examples=30)
@given(st.sampled_from([1, 4095, 4096, 4097, 480_000]) | st.integers(1, 40_000), st.sampled_from([0, 3, 2**15]))
def test_decoding_agrees_with_libsndfile(length, peak):
    flac = to_flac(np.random.default_rng(length).integers(-peak, max(peak, 1), length, np.int16))
    audio = decoded({"flac": flac, "num_samples": length})["audio"]
    assert audio.dtype == np.float32
    assert np.array_equal(audio, soundfile.read(io.BytesIO(flac), dtype="float32")[0])


def test_only_open_training_audio_is_read_unless_more_is_asked_for(releases, caplog):
    releases.publish(
        [releases.clip(key="plain"), releases.clip(key="noisy", snr_db=3), releases.clip(key="mix", protection="both")],
        [releases.clip(key="mixed", protection="randomize"), releases.clip(key="written", text="Ciao")],
        [releases.clip(key="alike", pool="share-alike"), releases.clip(key="exam", split="test")],
    )

    def read(**options):
        return set(keys(load(releases.url, **options)))

    usual = {"plain", "noisy", "written"}
    assert read() == usual
    assert read(randomized=True) == usual | {"mix", "mixed"}
    assert read(pools=["open", "share-alike"]) == usual | {"alike"}
    assert read(pools="share-alike") == {"alike"}
    assert read(split=None) == usual | {"exam"}
    assert read(subset="transcribed") == {"written"}
    assert read(where="snr_db < 10 OR key LIKE 'mix%' OR text = 'Ciao' -- a remark") == {"noisy", "written"}
    assert not caplog.text
    assert read(split="dev") == set()
    assert "share-alike/untranscribed/train" in caplog.text
    assert load(releases.url, split="dev").rows.column_names == list(Row.model_fields)
    assert keys(load(releases.url).only(["noisy", "exam", "unknown"])) == ["noisy"]


def test_internal_material_is_read_alone_or_with_the_public(tmp_path):
    public, internal = Releases(tmp_path), Releases(tmp_path, Area.INTERNAL)
    public.publish(public.clips(3))
    public.publish(public.clips(1))
    internal.publish(internal.clips(2, pool="internal"))
    assert len(keys(load(Path(internal.url)))) == 2
    both = load([public.url, internal.url])
    assert (len(set(keys(both))), both.versions) == (6, {public.url: 2, internal.url: 1})
    assert len(load([public.url, internal.url], version=[1, None])) == 5


def test_a_version_is_a_number_or_a_tag(releases):
    releases.publish(releases.clips(2))
    releases.publish(releases.clips(3))
    with pytest.raises(PhoneError, match="tags are: none"):
        load(releases.url, version="paper")
    Path(releases.url, "tags.json").write_text('{"paper": 1}')
    assert [len(load(releases.url, version=version)) for version in (None, 1, "1", "paper")] == [5, 2, 2, 2]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"version": 7}, "does not keep release 7; its latest is 1"),
        ({"version": [1, 1]}, "one for each area"),
        ({"split": "validation"}, "choose from train, dev, test"),
        ({"pools": ["free"]}, "no pool 'free'"),
        ({"where": "snr > 3"}, "not a condition.*snr"),
        ({"rank": 2, "world_size": 2}, "rank from 0"),
        ({"seed": -1}, "seed"),
        ({"url": "ftp://127.0.0.1/public"}, "a folder, s3:// or https://"),
        ({"url": "nowhere"}, "latest.json is missing: name an area"),
    ],
)
def test_mistakes_are_named(uneven, options, message):
    with pytest.raises(PhoneError, match=message):
        load(**{"url": uneven.url} | options)


def test_new_fields_are_ignored_and_a_new_format_is_refused(releases):
    releases.publish(releases.clips(2))
    manifest = json.loads((latest := Path(releases.url, "latest.json")).read_text())
    manifest["novelty"] = manifest["shards"][0]["novelty"] = 1
    latest.write_text(json.dumps(manifest))
    assert len(keys(load(releases.url))) == 2
    latest.write_text('{"format": 2}')
    with pytest.raises(PhoneError, match="format 2, not 1: upgrade"):
        load(releases.url)


def test_one_sample_costs_one_range_request(uneven, site):
    corpus = load(serve(site, uneven))
    for key in corpus.rows["key"].to_pylist()[::5]:
        site.requests.clear()
        sample = corpus.get(key)
        assert np.array_equal(sample["audio"] * 2**15, noise(key))
        (request,) = site.requests
        start, end = map(int, request.headers["Range"].removeprefix("bytes=").split("-"))
        assert start < sample["offset"] < end < start + 16_000
    with pytest.raises(KeyError, match="not among"):
        corpus.get("unknown")


def test_webdataset_stages_and_pickling(uneven, site):
    corpus = load(serve(site, uneven), subset="transcribed")
    batches = corpus.select(lambda sample: sample["text"]).to_tuple("audio", "text").batched(4)
    assert [audio.shape for audio, _ in batches] == [(4, 800), (4, 800), (2, 800)]
    expected, pickled = keys(corpus), pickle.dumps(corpus)
    del corpus, batches
    assert keys(pickle.loads(pickled)) == expected


def test_it_needs_no_torch_and_imports_no_models(uneven, tmp_path):
    script = f"""
import sys, phone_ingest
assert "phone_ingest.reader" not in sys.modules
sys.modules["torch"] = None
corpus = phone_ingest.load({uneven.url!r})
corpus.set_epoch(1)
assert len(list(corpus)) == 41
heavy = "phone_ingest.models", "phone_ingest.speech", "onnxruntime", "ctranslate2", "deltalake", "boto3"
assert not [name for name in heavy if name in sys.modules]
"""
    subprocess.run([sys.executable, "-c", script], check=True, env={"TMPDIR": str(tmp_path)})
    assert not list(tmp_path.iterdir())
