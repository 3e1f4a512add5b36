import json
import re

import pytest

from phone_ingest.settings import load_settings
from phone_ingest.sources import registry
from phone_ingest.sources.registry import configured_sources
from tests.conftest import ROOT
from tests.material import Release
from tests.project import speech
from tests.sources.test_voxpopuli import ogg, tar_of
from tests.standins.librivox import API, OUTAGE, LibriVox
from tests.standins.youtube import YouTube


@pytest.fixture
def world(site, project):
    """A book that is free, one in doubt, a video, and a sitting."""
    librivox, youtube = LibriVox(site), YouTube(site)
    librivox.add(1, [speech(0)])
    librivox.add(2, [speech(1)], died="")
    youtube.add("video", speech(2, "webm", "libopus"))
    site.pages["/audios/it_2019.tar"] = tar_of({"it/2019/20190101-0900-PLENARY_it.ogg": ogg(3)})
    site.pages["/audios/it_2019_2.tar"] = tar_of({})
    project.sources["librivox"], project.sources["youtube"] = librivox.settings, youtube.settings | {"protect": "none"}
    project.sources["voxpopuli"] = {"url": site.url, "years": [2019], "pace_s": 0}
    project.save()


def test_a_night_and_a_steward_s_morning(world, phone, project):
    planned = phone("harvest", "--dry-run")
    assert "librivox: would take 2 recordings, 0:00:18 (CC-PDM-1.0 0:00:09, in review 0:00:09)" in planned.stdout
    assert "GB in the store" in planned.stdout

    night = phone("run")
    assert (night.returncode, night.stderr) == (0, "")
    assert "Waiting for a steward: 1" in night.stdout
    assert Release(project.folder / "store").column("source") == {"librivox", "youtube", "voxpopuli"}

    case = phone("review").stdout.split()[0]
    assert "No year of death is known for A Writer" in phone("explain", case).stdout
    assert phone("review", "approve", case, "--by", "A steward", "--why", "printed in 1850").returncode == 0
    assert "4 released" in phone("release").stdout
    explained = phone("explain", "librivox:2").stdout
    assert all(
        words in explained for words in ("pool open", "approved by A steward: printed in 1850", "/metadata/libro_2")
    )

    assert phone("review", "refuse", "https://youtu.be/video______", "--why", "asked to").returncode == 0
    assert Release(project.folder / "store").column("source") == {"librivox", "voxpopuli"}
    assert phone("verify").returncode == 0


def test_one_failing_source_stops_no_other_but_the_night_is_not_green(world, phone, site, project, s3_url):
    site.pages[API] = OUTAGE
    night = phone("run", "--store", s3_url)
    assert night.returncode == 1
    assert "FAILED librivox" in night.stdout
    assert json.loads(phone("status", "--store", s3_url, "--json").stdout)["recordings"]["released"] == 2


def test_doctor_checks_everything_and_names_what_is_wrong(world, phone, site, project):
    well = phone("doctor")
    assert well.returncode == 0, well.stdout
    subjects = re.findall(r"^ok +([a-z ]+):", well.stdout, re.MULTILINE)
    assert {"store", "models", "source librivox", "source youtube", "source voxpopuli"} <= set(subjects)

    site.pages[API] = OUTAGE
    project.sources["gift"] = {"kind": "donation", "path": "nowhere", "agreement": "unwritten"}
    project.save()
    ill = phone("doctor")
    assert ill.returncode == 1
    assert re.findall(r"^FAIL +([a-z ]+):", ill.stdout, re.MULTILINE) == [
        "agreements",
        "source librivox",
        "source gift",
    ]


def test_init_writes_settings_that_work_with_every_example_switched_on(phone, tmp_path):
    assert phone("init", "corpus", "--contact", 'a "b" \\ è@example.org').returncode == 0
    file = tmp_path / "corpus/phone.toml"
    settings = load_settings(file)
    assert (settings.contact, settings.store) == ('a "b" \\ è@example.org', str(tmp_path / "corpus/corpus"))
    assert configured_sources(settings).keys() == {"librivox", "voxpopuli"}
    assert "already exists" in phone("init", "corpus").stderr

    file.write_text(re.sub(r"^# (\[|\w+ = )", r"\1", file.read_text(), flags=re.MULTILINE))
    assert {type(source) for source in configured_sources(load_settings(file)).values()} == set(registry.KINDS)


def test_the_source_in_the_docs_works(site, project, monkeypatch):
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/adding-a-source.md").read_text(), re.DOTALL)
    exec(code, module := {"__name__": "podcast"})
    monkeypatch.setattr(registry, "KINDS", (module["Podcast"],))
    episode = {"id": "7", "title": "Uno", "day": "2026-01-01", "audio": f"{site.url}/7.mp3", "seconds": 9}
    site.pages["/episodes.json"] = json.dumps([episode | {"license": "CC-BY-4.0", "author": "A host"}]).encode()
    site.pages["/7.mp3"] = speech(0)
    project.sources["podcast"] = {"url": site.url, "pace_s": 0}
    assert [project.harvest().recordings for _ in range(2)] == [1, 0]
