import os
import subprocess
import sys
import sysconfig
from pathlib import Path

from tests.conftest import ROOT
from tests.material import Release


def test_the_demo_runs_from_a_built_wheel_outside_the_checkout(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    install = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-index", "--target", tmp_path / "site"]
    subprocess.run([*install, *tmp_path.glob("*.whl")], check=True)
    # Without `site`, the checkout's editable install is not on the path.
    path = os.pathsep.join([str(tmp_path / "site"), sysconfig.get_path("purelib")])
    command = [sys.executable, "-S", tmp_path / "site/bin/phone-ingest", "demo", "here"]
    shown = subprocess.check_output(command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": path}, text=True)

    release = Release(tmp_path / "here/store")
    assert len(release.column("recording_id")) == 3
    assert all(key in shown for key in release.rows)
    assert "synthetic" in shown
    assert shown.endswith("here/report.html\n")
    assert "CC0-1.0" in (tmp_path / "here/report.html").read_text("utf-8")


def test_the_demo_does_not_publish_the_user_s_own_recordings(phone, tmp_path):
    Path(tmp_path, "recordings").mkdir()
    Path(tmp_path, "recordings/interview.wav").touch()
    assert "is not the demo's" in phone("demo", ".").stderr
    assert not (tmp_path / "store").exists()
