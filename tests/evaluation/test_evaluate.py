import json
import random

import pytest
from bs4 import BeautifulSoup
from huggingface_hub import snapshot_download

from phone_ingest.audio.pcm import to_int16
from phone_ingest.cli.app import app
from phone_ingest.errors import PhoneError
from phone_ingest.evaluation.confidence import difference, intervals
from phone_ingest.evaluation.rates import Tally
from phone_ingest.models.whisper_files import TINY
from tests.invented import Invented
from tests.material import lines, sentences
from tests.reader.releases import Releases

MARKUP = "<script>alert(1)</script><img src=//example.org>"


@pytest.fixture
def evaluate(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        app(["evaluate", *map(str, arguments)], standalone_mode=False)
        return json.loads((tmp_path / "evaluation/evaluation.json").read_bytes())

    return run


def page_in(folder):
    return BeautifulSoup((folder / "evaluation/report.html").read_bytes(), "html.parser")


def test_whisper_by_name_and_a_transformers_folder_are_run_and_timed(tmp_path, evaluate):
    releases = Releases(tmp_path / "store")
    releases.publish([releases.clip(to_int16(sentences("sara")[0]), text=lines("sara")[0], split="test")])
    folder = snapshot_download(TINY, allow_patterns=["*.json", "*.txt", "model.safetensors"])
    found = evaluate(TINY, folder, "--url", releases.url)
    assert [system["engine"].split()[0] for system in found["systems"].values()] == ["CTranslate2", "Transformers,"]
    for scores in found["overall"]["systems"].values():
        assert scores["cer"] < 20
        assert scores["real_time_factor"] > 0
    assert len(page_in(tmp_path).select("svg circle")) == 2


def test_files_are_compared_on_the_test_split_overall_and_by_group(tmp_path, evaluate, capsys):
    releases, text = Releases(tmp_path / "store"), "Il cane dorme qui."
    people = [{"speaker_id": f"s{n}", "age_band": "0-12" if n < 2 else "30-44", "snr_db": 3 * n} for n in range(8)]
    clips = [releases.clip(key=f"k{n}", text=text, split="test", region=MARKUP, **who) for n, who in enumerate(people)]
    releases.publish(clips, releases.clips(2, text="Solo per imparare."))
    (tmp_path / "good").write_text("".join(f"k{n} {text}\n" for n in range(8)))
    (tmp_path / "<b>bad").write_text("".join(f"il pane dorme qui (k{n})\n" for n in range(1, 9)))

    found = evaluate("good", "<b>bad", "--url", releases.url)
    assert "they differ" in capsys.readouterr().out
    assert found["systems"]["<b>bad"]["ids"] == {"missing": ["k0"], "extra": ["k8"], "repeated": []}
    bad = found["overall"]["systems"]["<b>bad"]
    assert (bad["words"], bad["substitutions"], bad["deletions"], bad["real_time_factor"]) == (32, 7, 4, None)
    assert bad["intervals"]["wer"][0] == 25 < bad["wer"] < bad["intervals"]["wer"][1]
    by_age = {age: group["systems"]["<b>bad"]["wer"] for age, group in found["by"]["children"].items()}
    assert by_age == {"adults": 25, "children": 62.5}
    assert list(found["by"]["snr_db"]) == ["0 to 10 dB", "10 to 20 dB", "20 to 30 dB"]

    page = page_in(tmp_path)
    assert not page.select("script, img, b, link")
    assert MARKUP in page.text
    assert "minimal pair" in page.select_one(".substitution")["title"]
    heard = [(tmp_path / "evaluation" / audio["src"]).read_bytes() for audio in page.select("audio")]
    assert heard[0] == clips[0][1]
    assert sorted(heard) == sorted(flac for _, flac in clips)


def test_a_store_records_the_copy_of_its_audio_and_says_when_it_has_no_test_split(tmp_path, evaluate):
    corpus = Invented(tmp_path / "store")
    corpus.add([0], clips=2, said=[f"Ciao {MARKUP}"])
    corpus.release()
    (tmp_path / "nothing").touch()
    with pytest.raises(PhoneError, match="all of it is train"):
        evaluate("nothing", "--store", "store")
    with pytest.raises(FileNotFoundError):
        evaluate("mistyped.txt", "--store", "store", "--split", "train")
    assert evaluate("nothing", "--store", "store", "--split", "train")["overall"]["systems"]["nothing"]["wer"] == 100
    assert [export.format for export in corpus.store.catalogue.exports.read()] == ["evaluation"]
    assert not page_in(tmp_path).select("script, img")


def speakers(draws, count, rate):
    """Each has a rate of their own, around the given one."""
    errors = [round(100 * rate * draws.uniform(0.2, 1.8)) for _ in range(count)]
    return [Tally(correct=100 - wrong, substitutions=wrong) for wrong in errors]


def test_equal_systems_seldom_differ_and_unequal_ones_do():
    draws = random.Random(0)

    def differ(count, other_rate):
        return difference("a", "b", speakers(draws, count, 0.2), speakers(draws, count, other_rate)).significant

    assert sum(differ(20, 0.2) for _ in range(100)) <= 10
    assert sum(differ(20, 0.4) for _ in range(20)) >= 18
    assert not differ(3, 0)


def test_intervals_mostly_hold_the_truth_and_need_several_speakers():
    draws = random.Random(0)
    bounds = [intervals(speakers(draws, 30, 0.2))["wer"] for _ in range(100)]
    assert sum(low < 20 < high < low + 10 for low, high in bounds) >= 88
    assert intervals(speakers(draws, 2, 0.2)) == {}
