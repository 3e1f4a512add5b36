"""One real store. Its transcripts are timed by hand, so that no recognizer runs."""

import json
import shutil
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile
import soxr

from phone_ingest.cli import main
from phone_ingest.pipeline.build import build
from phone_ingest.records import Description, Person, Rights
from phone_ingest.settings import Settings
from tests.material import RATE, lines, talk
from tests.text.test_formats import textgrid

AWKWARD = 'Disse ""sì|no\tforse'  # a TextGrid doubles its quotes
HISS_HZ = 10_000


def save(path, recording, audio, rate):
    """With a tone that only the original has, where its rate allows."""
    path.parent.mkdir(parents=True, exist_ok=True)
    audio = soxr.resample(audio, RATE, rate)
    if rate > 2 * HISS_HZ:
        audio = (audio.T + 0.01 * np.sin(2 * np.pi * HISS_HZ * np.arange(len(audio)) / rate)).T
    soundfile.write(path, audio, rate)
    tiers = {voice: [] for *_, voice in recording.turns}
    for start, end, voice in recording.turns:
        text = AWKWARD if start == recording.turns[0][0] else lines(voice)[len(tiers[voice])]
        tiers[voice].append((start / RATE - 0.05, end / RATE + 0.05, text))
    path.with_suffix(".TextGrid").write_text(textgrid(tiers, len(audio) / rate))


@pytest.fixture(scope="package")
def built(tmp_path_factory):
    root = tmp_path_factory.mktemp("exports")
    dialogue = talk(["sara", "nicola"] * 4)
    channels = np.random.default_rng(0).normal(0, 3e-4, (len(dialogue.audio), 2))
    for start, end, voice in dialogue.turns:
        channels[start:end, int(voice == "nicola")] += dialogue.audio[start:end]
    save(root / "open/dialogue.wav", dialogue, channels, 44_100)
    save(root / "open/call.wav", call := talk(["sara"], gap=0.7), call.audio, 8_000)
    talk(["emma"] * 2).save(root / "open/untranscribed.wav")
    save(root / "internal/talk.wav", secret := talk(["michael"]), secret.audio, 22_050)

    people = [Person(id="sara", sex="female"), Person(id="nicola", sex="male")]
    rights, settings = Rights(license="CC-BY-4.0", creator="The test suite"), Settings(device="cpu")
    build(root / "open", str(root / "store"), rights, Description(people=people, has_speaker_channels=True), settings)
    build(root / "internal", str(root / "store"), Rights(), Description(), settings)
    return root


@pytest.fixture
def store(built, tmp_path):
    return shutil.copytree(built / "store", tmp_path / "store")


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    """The command line, in this process."""

    def command(*arguments):
        monkeypatch.setattr(sys, "argv", ["phone-ingest", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        out, err = capsys.readouterr()
        return SimpleNamespace(trouble=ended.value.code, out=out, err=err)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("logging.basicConfig", lambda **options: None)
    return command


@pytest.fixture
def export(run, store, tmp_path):
    def command(format, *options, name='l\'uscita "è" qui'):
        result = run(
            "export", format, out := tmp_path / name, *([] if "--url" in options else ["--store", store]), *options
        )
        assert not result.trouble, result
        assert json.loads((out / "export.json").read_text())["format"] == format
        return out

    return command


def keys_in(folder):
    return set((folder / "keys.txt").read_text().split())
