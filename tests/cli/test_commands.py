import json
import os
import pty
import subprocess
import sys

import numpy as np
import pyarrow.parquet as pq
import pytest

from phone_ingest.cli import display
from tests.conftest import PROGRAM
from tests.material import Talk, talk

OPEN = ["--license", "CC-BY-4.0", "--creator", "The test suite"]


@pytest.fixture
def folder(tmp_path):
    return talk(["sara", "nicola"] * 2).save(tmp_path / "in/un dialogo.wav").parent


def test_build_status_lineage_and_verify(phone, folder, tmp_path):
    (folder / "[bold]\x1b[2J.wav").touch()
    built = phone("build", "in", "--store", "store", *OPEN, "--protect", "none", "--json")
    assert (built.returncode, built.stderr) == (0, "")
    assert [notice["reason"] for notice in json.loads(built.stdout)["rejected"]] == ["empty"]

    (tmp_path / "phone.toml").write_bytes(b'\xef\xbb\xbfstore = "store"\r\n')
    assert phone("status", "--json").stdout == built.stdout
    shown = phone("status").stdout
    assert "[bold]\\x1b[2J.wav: the file is empty" in shown
    assert all(label in shown for label in ("Audio in", "Audio out", "lost: no speech", "Public release 1"))

    assert phone("lineage", "--out", "lineage.parquet").returncode == 0
    assert set(pq.read_table(tmp_path / "lineage.parquet")["origin"].to_pylist()) == {str(folder / "un dialogo.wav")}
    assert phone("verify").returncode == 0
    next((tmp_path / "store").rglob("*.tar")).unlink()
    assert phone("verify").returncode == 1


def test_a_variable_overrides_the_file(phone, tmp_path):
    (tmp_path / "phone.toml").write_text('store = "from-file"')
    assert "from-variable" in phone("status", PHONE_INGEST_STORE="from-variable").stderr


def test_diarize_writes_rttm_and_names_what_it_cannot_read(phone, folder, tmp_path):
    from pyannote.database.util import load_rttm

    (folder / "page.mp3").write_text("<html>")
    Talk(np.zeros(9_000), []).save(folder / "silence.wav")
    done = phone("diarize", *folder.iterdir(), "--out", "out")
    assert done.returncode == 1
    assert done.stderr == f"{folder}/page.mp3: it is not audio or video in a known format\n"
    assert load_rttm(tmp_path / "out/un dialogo.rttm")["un_dialogo"].labels() == ["speaker_00", "speaker_01"]
    assert (tmp_path / "out/silence.rttm").read_text() == ""


def test_diarize_does_not_let_one_result_overwrite_another(phone, folder):
    talk(["emma"]).save(folder / "un dialogo.flac")
    assert "would both be written" in phone("diarize", folder, "--out", "out").stderr


def test_a_terminal_shows_progress_with_the_time_left(folder, tmp_path):
    ours, theirs = pty.openpty()
    subprocess.run([PROGRAM, "diarize", folder, "--out", tmp_path], stderr=theirs, env=os.environ | {"TERM": "xterm"})
    assert b"left" in os.read(ours, 2**16)


def test_a_log_shows_progress_with_the_time_left(monkeypatch, capsys):
    moments = iter([100, 110, 160])
    monkeypatch.setattr(display.time, "monotonic", lambda: next(moments))
    report = display._logged_progress("Working")
    for done in (0, 5, 25):
        report(done, 100)
    assert capsys.readouterr().err == "Working: 25%, 0:03:00 left\n"


def test_help_imports_nothing_heavy():
    script = "import sys, phone_ingest.cli.app; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"numpy", "pyarrow", "pydantic", "torch"} & set(loaded)
