"""The desk under a host whose visitors say who they are. Airflow's logins are tested with the deployment."""

import csv
import io
import re
from typing import Annotated

import pytest
from bs4 import BeautifulSoup
from fastapi import Header, HTTPException
from fastapi.testclient import TestClient

from phone_ingest.pipeline.release import withdraw
from phone_ingest.pipeline.stewarding.preview import preview
from phone_ingest.pipeline.stewarding.targets import Request
from phone_ingest.records import Reason
from phone_ingest.steward.desk import desk, routes
from phone_ingest.steward.host import Host, Visitor
from phone_ingest.steward.overview import STAGES
from tests.material import talk
from tests.project import Project, speech
from tests.standins.librivox import LibriVox
from tests.standins.site import Site

HOSTILE = '=HYPERLINK("x")<script>alert(1)</script>;+1'


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """A public book, and an anonymized donation that waits."""
    project = Project(tmp_path_factory.mktemp("desk"))
    talk(["nicola", "personal", "nicola"]).save(project.folder / "gift/one.wav")
    project.agree("gift", protection="anonymize")
    with Site() as site:
        (librivox := LibriVox(site)).add(1, [speech(0)], title=HOSTILE)
        project.sources = {
            "librivox": librivox.settings,
            "gift": {"kind": "donation", "path": "gift", "agreement": "gift"},
        }
        project.harvest()
    project.release()
    return project


@pytest.fixture
def asked():
    return []


@pytest.fixture
def visit(project, asked):
    def visitor(who: Annotated[str | None, Header()] = None):
        if not who:
            raise HTTPException(401)
        return Visitor(who, is_steward=who != "viewer")

    host = Host(
        visitor,
        lambda: (project.store, project.save()),
        lambda run: Request(agreement=["gift"]),
        lambda by: asked.append("withdraw"),
        lambda by: asked.append("release"),
        lambda by, request, reason: asked.append((request, reason)),
    )
    return lambda who: TestClient(desk(host), headers={"who": who})


def html(answer):
    return BeautifulSoup(answer.raise_for_status().text, "html.parser")


def link(client, path, text):
    return html(client.get(path)).find("a", string=re.compile(re.escape(text)))["href"]


def test_every_route_needs_a_login_and_every_change_a_steward(visit):
    for route in routes.routes:
        (method,), path = route.methods, re.sub(r"\{\w+\}", "1", route.path)
        assert visit("").request(method, path).status_code == 401
        if method != "GET":
            assert visit("viewer").post(path, data={"act": "refuse"}).status_code == 403
            for headers in ({"Sec-Fetch-Site": "same-site"}, {"Origin": "http://testserver:81"}):
                assert visit("marta").post(path, data={"act": "refuse"}, headers=headers).status_code == 403


def test_a_title_stays_text_in_pages_and_in_the_sheet(visit):
    client = visit("viewer")
    for page in (html(client.get(path)) for path in ("/recordings", link(client, "/recordings", HOSTILE))):
        assert HOSTILE in page.get_text()
        assert [script["src"] for script in page.find_all("script")] == ["/desk.js"]
    (row,) = csv.DictReader(io.StringIO(client.get("/recordings.csv?q=hyperlink").content.decode("utf-8-sig")))
    assert row["title"].startswith("'" + HOSTILE.replace(";", ";'"))


def test_only_a_steward_hears_or_reads_what_is_not_public(visit):
    steward, viewer = visit("marta"), visit("viewer")
    page = html(steward.get(path := link(steward, "/recordings", "one.wav")))
    assert "Federica" in page.get_text()
    assert not any("gift" in viewer.get(listed).text for listed in ("/recordings", "/recordings.csv", "/review"))
    clips = [audio["src"] for audio in page.find_all("audio")]
    assert {steward.get(clip).content[:4] for clip in clips} == {b"fLaC"}
    assert {viewer.get(asked).status_code for asked in (path, *clips, "/takedown?run=any")} == {403}
    assert html(steward.get("/takedown?run=any")).audio["src"] in clips

    public = html(viewer.get(link(viewer, "/recordings", HOSTILE))).audio["src"]
    assert viewer.get(public, headers={"Range": "bytes=1-3"}).content == b"LaC"


def submit(client, form, **typed):
    fields = {field["name"]: field.get("value", "") for field in form.select("[name]")}
    return client.post(form["action"], data=fields | typed)


def test_a_steward_finds_and_hears_words_and_goes_on_to_a_takedown(visit, asked, project):
    steward, viewer = visit("marta"), visit("viewer")
    assert viewer.get("/search").status_code == 403
    assert "/search" not in viewer.get("/").text
    form = html(steward.get(link(steward, "/", "Search"))).form
    assert html(submit(steward, form, q="Federica")).mark is None
    hostile = html(submit(steward, form, q=HOSTILE))
    assert (hostile.input["value"], len(hostile.find_all("script"))) == (HOSTILE, 1)

    hit = html(submit(steward, form, q="orologi")).find("a", string="one.wav").find_parent("tr")
    assert (hit.mark.text, "Federica" in hit.text) == ("orologi", False)
    assert steward.get(hit.audio["src"]).content[:4] == b"fLaC"
    assert "needs a reason" in submit(steward, hit.select_one(".acts")).text
    assert "Required Actions" in submit(steward, hit.select_one(".acts"), reason="asked by letter").text
    ((request, reason),) = asked
    loss = preview(project.store, request).recordings[0]
    assert (reason, loss.is_whole) == ("asked by letter", False)
    assert hit.audio["src"].endswith(f"/{loss.excerpt.clip.start}")


def test_a_hit_goes_on_the_deny_list_and_comes_off_it(visit, asked, project):
    client = visit("marta")

    def hit():
        return html(client.post("/search", data={"q": "orologi"})).find("a", string="one.wav")

    page = html(submit(client, hit().find_parent("tr").form))
    assert (asked, hit()) == (["withdraw"], None)
    assert "Not searched" in page.text
    withdraw(project.store, project.save())
    assert hit() is None
    submit(client, page.find("button", string="Remove").parent)
    withdraw(project.store, project.save())
    assert hit()


def test_a_donation_is_heard_before_it_is_approved_and_a_decision_needs_a_note(visit, asked):
    client = visit("marta")
    case = link(client, "/review", "gift")
    assert len(html(client.get(case)).find_all("audio")) == 2
    assert "hear a sample" in client.post(case, data={"act": "approve", "why": "fine"}).text
    assert client.post(f"{case}/heard").status_code == 204
    assert "needs a reason" in client.post(case, data={"act": "approve", "why": " "}).text
    assert "Nothing waits" in client.post(case, data={"act": "approve", "why": "fine"}).text
    assert (asked, client.get(case).status_code) == (["release"], 404)


def test_the_report_is_one_file_of_sums_that_add_up(project, phone, tmp_path):
    assert sorted(reason for reasons in STAGES.values() for reason in reasons) == sorted(Reason)
    assert phone("report", "--config", project.folder / "phone.toml").returncode == 0
    report = BeautifulSoup(text := (tmp_path / "report.html").read_text("utf-8"), "html.parser")
    assert not re.search(r"src=|href=|url\(|one\.wav|HYPERLINK", text)
    lengths = {row.th.text: row.find_all("td")[-1].text for row in report.select(".bars tr")}
    assert lengths["librivox"] == lengths["CC-PDM-1.0"] == report.find("dd").text != "0 s"
    assert {"personal", "Harvested", "Released", "donation"} <= lengths.keys()
