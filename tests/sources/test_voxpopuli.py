import io
import tarfile
from datetime import date

import pytest

from phone_ingest.sources.downloads import RemoteFile
from tests.project import speech

TAR = "/audios/it_2019.tar"


def ogg(number):
    return speech(number, "ogg", "libopus")


def tar_of(members):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as tar:
        for name, content in members.items():
            header = tarfile.TarInfo(name)
            header.size = len(content)
            tar.addfile(header, io.BytesIO(content))
    return data.getvalue()


@pytest.fixture(autouse=True)
def voxpopuli(site, project, monkeypatch):
    monkeypatch.setattr(RemoteFile, "WORTH_A_REQUEST", 10_000)
    sittings = {f"it/2019/2019010{n + 1}-0900-PLENARY_it.ogg": ogg(n) for n in range(4)}
    site.pages[TAR] = tar_of({"../../escape_it.ogg": ogg(9), **sittings})
    site.pages["/audios/it_2019_2.tar"] = tar_of({"it/2019/20190301-1500-COMMITTEE_it.ogg": ogg(4)})
    project.sources["voxpopuli"] = {"url": site.url, "years": [2019], "pace_s": 0}


def originals(project):
    return [project.original(standing.recording) for _, standing in sorted(project.standings().items())]


@pytest.mark.parametrize("honours_ranges", [True, False])
def test_sittings_are_streamed_over_several_nights_and_broken_connections(project, site, honours_ranges):
    site.honours_ranges, site.mishaps[TAR] = honours_ranges, [len(ogg(9)) + 9_000, 100]
    assert project.harvest(limit=2).recordings == 2
    site.requests.clear()
    assert project.harvest().recordings == 3
    assert int(site.requests[0].headers["Range"].strip("bytes=-")) > 2 * len(ogg(0))
    assert originals(project) == [ogg(n) for n in range(5)]

    site.requests.clear()
    assert (project.harvest().recordings, site.requests) == (0, [])


def test_a_backfill_leaves_the_rest_to_be_found(project):
    assert project.harvest(since=date(2019, 1, 3), until=date(2019, 1, 3)).recordings == 1
    assert originals(project) == [ogg(2)]
    assert project.harvest().recordings == 4


def test_it_is_capped_at_half_of_the_goal_unless_told_otherwise(project):
    project.values["goal_hours"] = 2 * 30 / 3600
    for _ in range(2):
        assert project.harvest().stopped == "it has reached its cap"
    assert 15 <= sum(standing.num_samples for standing in project.standings().values()) / 16_000 <= 30
    project.sources["voxpopuli"]["max_hours"] = 1
    project.harvest()
    release = project.release()
    assert (release.column("license"), release.column("style")) == ({"CC0-1.0"}, {"interpreted"})
    assert len(release.column("recording_id")) == 5


@pytest.mark.parametrize("cut", ["within a member", "between members"])
def test_a_tar_that_ends_early_is_reported_and_finished_later(project, site, cut):
    whole = site.pages[TAR]
    last = tarfile.open(fileobj=io.BytesIO(whole)).getmembers()[-1].offset  # noqa: SIM115
    site.pages[TAR] = whole[: last + (2_000 if cut == "within a member" else 0)]
    report = project.harvest()
    assert report.recordings == 4
    assert report.problems
    site.pages[TAR] = whole
    assert project.harvest().recordings == 1
