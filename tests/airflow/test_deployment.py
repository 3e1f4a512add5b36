"""One deployment's first days, in order: each test starts from where the one before left the corpus."""

import io
import json
import shutil
from collections import Counter
from itertools import pairwise

import httpx
import pytest
import soundfile
import webdataset
from botocore.exceptions import ClientError
from playwright.sync_api import expect, sync_playwright

from phone_ingest.pipeline.judging.tombstones import Tombstones
from phone_ingest.pipeline.maintaining.audit import lineage, verify
from phone_ingest.records import Act
from phone_ingest.store.store import Store
from tests.airflow.deployment import PROGRAMS, STEWARD, VIEWER, Deployment
from tests.material import RATE, encoded, talk
from tests.project import Project, speech
from tests.services import require
from tests.standins.librivox import LibriVox
from tests.standins.site import Answer, Site
from tests.standins.youtube import YouTube

pytestmark = pytest.mark.timeout(900)
HOSTILE = "<img src=x onerror=alert(1)> =Lezione"
ADMIN, APPROVER = "Phoné Administrator (account 1)", f"{STEWARD} of the tests (account 2)"
QUIET = "background-networking", "component-update", "gpu", "quic", "sync"


class World:
    def __init__(self, folder, site):
        self.site, self.project, self.librivox, self.youtube = site, Project(folder), LibriVox(site), YouTube(site)
        self.origins = [
            *self.librivox.add(1, [speech(0), speech(1)], catalogued="2020-01-01"),
            *self.librivox.add(2, [speech(2)], catalogued="2020-01-02"),
            self.youtube.add("video", encoded(talk(["sara"] * 3).audio, RATE, "webm", "libopus"), title=HOSTILE),
        ]
        self.project.sources = {
            "librivox": self.librivox.settings,
            "youtube": self.youtube.settings | {"protect": "none"},
        }
        self.project.values["batch_hours"] = 0.001
        self.project.save()


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    with Site() as site:
        yield World(tmp_path_factory.mktemp("deployment"), site)


@pytest.fixture(scope="module")
def airflow(world):
    require(*PROGRAMS)
    deployment = Deployment(world.project.folder)
    try:
        deployment.up()
        yield deployment
    finally:
        deployment.down()


@pytest.fixture
def store(airflow, monkeypatch):
    for name, value in airflow.environment("bootstrap").items():
        if name.startswith("AWS_"):
            monkeypatch.setenv(name, value)
    return lambda: Store("s3://phone/corpus")


@pytest.fixture
def page(airflow, tmp_path):
    """Chromium, logged in as a steward. It may ask nothing of any other host."""
    with sync_playwright() as playwright:
        arguments = ["--no-first-run", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        arguments += [f"--disable-{feature}" for feature in QUIET]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=arguments)
        page, asked = browser.new_page(base_url=airflow.url, viewport={"width": 1360, "height": 900}), []
        page.set_default_timeout(60_000)
        expect.set_options(timeout=60_000)
        page.on("request", lambda request: asked.append(request.url))
        page.goto("/")
        page.fill("input[name=username]", STEWARD)
        page.fill("input[name=password]", airflow.secrets["ADMIN_PASSWORD"])
        page.keyboard.press("Enter")
        page.get_by_role("link", name="Corpus").wait_for()
        yield page
        page.screenshot(path=tmp_path / "last.png")
        assert [url for url in asked if url.startswith("http") and not url.startswith(airflow.url)] == []


def streamed(airflow):
    """As a trainer would, with their key and nothing of ours."""
    s3 = airflow.s3("TRAINERS")
    manifest = json.load(s3.get_object(Bucket="phone", Key="corpus/public/latest.json")["Body"])
    places = ({"Bucket": "phone", "Key": f"corpus/public/{shard['url']}"} for shard in manifest["shards"])
    return list(
        webdataset.WebDataset([s3.generate_presigned_url("get_object", at) for at in places], shardshuffle=False)
    )


def released(store):
    return set(lineage(store())["origin"].to_pylist())


def test_a_night_with_a_backfill_beside_it_and_a_killed_worker_neither_loses_nor_doubles(airflow, world, store):
    airflow.api.patch("/api/v2/dags/phone_nightly", json={"is_paused": False}).raise_for_status()
    (night,) = airflow.wait(lambda: airflow.runs("phone_nightly"), "the night begins")
    days = {"from_date": "2020-01-02T00:00:00Z", "to_date": "2020-01-02T00:00:00Z"}
    backfill = {"dag_id": "phone_nightly", "dag_run_conf": {"sources": ["librivox"]}, **days}
    airflow.api.post("/api/v2/backfills", json=backfill).raise_for_status()

    def is_mid_batch():
        assert not airflow.notices.exists()
        return any("spawn_main" in line for line in airflow.command_lines("cpu-worker"))

    airflow.wait(is_mid_batch, "a batch is being analysed")
    airflow.kill("cpu-worker")
    airflow.start("cpu-worker")
    airflow.settle()

    night, backfill = airflow.runs("phone_nightly")
    assert [run["state"] for run in (night, backfill)] == ["success", "success"]
    assert backfill["start_date"] < night["end_date"]
    batches = [task for run in (night, backfill) for task in airflow.tasks(run) if task["task_id"] == "analyse"]
    assert {(task["queue"], task["pool"]) for task in batches} == {("gpu", "gpu")}
    assert max(task["try_number"] for task in batches) >= 2
    assert any("since" in asked.query for asked in world.site.requests)
    assert set(Counter(asked.path for asked in world.site.asked_for("^/32/")).values()) == {1}

    samples, fragments = streamed(airflow), lineage(store()).to_pylist()
    assert sorted(sample["__key__"] for sample in samples) == sorted({row["key"] for row in fragments})
    assert all(soundfile.info(io.BytesIO(sample["flac"])).samplerate == RATE for sample in samples)
    assert released(store) == set(world.origins)
    assert not any(a["origin"] == b["origin"] and b["start_s"] < a["end_s"] for a, b in pairwise(fragments))
    assert verify(store(), 1) == []
    assert not airflow.notices.exists()


@pytest.mark.parametrize(("who", "readable"), [("TRAINERS", {"public"}), ("CONSORTIUM", {"public", "internal"})])
def test_a_reader_s_key_opens_its_areas_and_nothing_else(airflow, who, readable):
    s3 = airflow.s3(who)

    def may(action, **arguments):
        try:
            return bool(action(Bucket="phone", **arguments))
        except ClientError as error:
            return error.response["Error"]["Code"] != "AccessDenied"

    keys = "public/latest.json", "internal/latest.json", "private/secret.key"
    assert {key.partition("/")[0] for key in keys if may(s3.get_object, Key=f"corpus/{key}")} == readable
    assert not may(s3.list_objects_v2, Prefix="corpus/private/")
    assert not may(s3.put_object, Key="corpus/public/latest.json", Body=b"")
    assert not may(s3.delete_object, Key="corpus/public/latest.json")
    assert httpx.get(f"{s3.meta.endpoint_url}/phone/corpus/public/latest.json").status_code == 403


def test_a_steward_triggers_a_night_in_which_one_source_is_blocked_and_settles_its_review(airflow, world, store, page):
    (doubtful,) = world.librivox.add(3, [speech(3)], died="")
    world.site.pages["/@channel"] = Answer(status=429)
    page.goto("/dags/phone_nightly")
    page.get_by_role("button", name="Trigger").first.click()
    page.locator("[name=element_limit]").fill("5")
    page.locator("[name=element_limit]").blur()
    page.get_by_role("dialog").get_by_role("button", name="Trigger").last.click()
    (run,) = airflow.wait(lambda: airflow.runs("phone_nightly")[2:], "the form has made a run")
    assert (run["conf"]["limit"], airflow.ended(run)) == (5, "failed")
    assert (airflow.states(run)["harvest"], airflow.states(run)["analyse"]) == ("failed", "success")
    assert airflow.notices.read_text().startswith("phone_nightly.harvest: youtube: it is paused until")

    page.get_by_role("link", name="Corpus").click()
    desk = page.frame_locator("iframe")
    desk.get_by_role("link", name="Review").click()
    desk.get_by_role("link", name="Libro 3").click()
    expect(desk.locator(".question")).to_contain_text("No year of death is known")
    assert desk.locator("audio").first.evaluate("async audio => (await audio.play(), audio.duration)") > 1

    case, viewer = desk.locator("form").get_attribute("action"), airflow.client(VIEWER)
    assert viewer.get(case).status_code == 200
    assert viewer.post(case, data={"act": "approve", "why": "why not"}).status_code == 403
    for path in ("/phone/", "/phone/recordings.csv", case, desk.locator("audio").first.get_attribute("src")):
        assert httpx.get(airflow.url + path).status_code == 401
    assert httpx.post(airflow.url + case, data={"act": "approve", "why": "why not"}).status_code == 401

    desk.get_by_role("textbox").fill("printed in 1850")
    desk.get_by_role("button", name="Approve").click()
    expect(desk.get_by_role("status")).to_contain_text("Approved")
    airflow.settle()
    assert doubtful in released(store)
    assert [(d.by, d.why) for d in store().catalogue.decisions.read()] == [(STEWARD, "printed in 1850")]


def test_a_takedown_shows_what_will_go_and_waits_for_a_steward(airflow, world, store, page):
    run = airflow.trigger("phone_takedown", reason="consent withdrawn", channel=[" UC-channel", ""])
    assert "of 1 recording*" in airflow.question(run)
    assert airflow.answer(run, VIEWER) == 403
    video = world.origins[-1]
    assert video in released(store)

    page.goto(approval := f"/dags/phone_takedown/runs/{run['dag_run_id']}/tasks/approve/required_actions")
    page.goto(page.get_by_role("link", name="See and hear what will go").get_attribute("href"))
    assert page.locator("audio").evaluate("async audio => (await audio.play(), audio.duration)") > 1
    page.get_by_role("link", name=video).click()
    expect(page.locator("h1")).to_contain_text(HOSTILE)

    page.goto(approval)
    page.get_by_role("button", name="Approve", exact=True).click()
    assert airflow.ended(run) == "success"
    assert video not in released(store)
    assert [(receipt.by, receipt.kind) for receipt in Tombstones(store()).receipts] == [(APPROVER, "channel")]
    assert {json.loads(sample["json"])["source"] for sample in streamed(airflow)} == {"librivox"}


def test_an_import_and_then_its_release_each_wait_for_a_steward(airflow, world, store):
    airflow.settle()
    project = world.project
    project.values["approve_releases"] = True
    project.save()
    project.agree("school", scope=["interviews"], distribution=False)
    path = talk(["nicola", "personal"] * 2).save(project.folder / "inbox/interviews/one.wav")
    run = airflow.trigger("phone_import", folder="interviews", agreement="school")
    assert "1 new recording," in airflow.question(run)
    assert airflow.answer(run, STEWARD) == 200
    assert airflow.ended(run) == "success"

    (release,) = airflow.wait(
        lambda: [r for r in airflow.runs("phone_release") if not r["end_date"]], "a release begins"
    )
    assert "**internal/** version 2" in airflow.question(release)
    assert str(path) not in released(store)
    assert airflow.answer(release, "admin") == 200
    assert airflow.ended(release) == "success"
    assert str(path) in released(store)
    decided = {(decision.act, decision.subject, decision.by) for decision in store().catalogue.decisions.read()}
    assert decided >= {(Act.IMPORTED, "interviews", APPROVER), (Act.PUBLISHED, "internal release 2", ADMIN)}


def test_a_search_hit_starts_a_takedown_which_erases_nothing_if_it_is_rejected(airflow, world, store):
    before = released(store)
    (recording,) = (r.id for r in store().catalogue.recordings.read() if r.origin == world.origins[0])
    hit = {"recording": recording, "start_s": "1.25", "end_s": "2", "reason": "a name is said"}
    airflow.client(STEWARD).post("/phone/search/takedown", data=hit).raise_for_status()
    run = airflow.runs("phone_takedown")[-1]
    assert (run["conf"]["origin"], float(run["conf"]["start"])) == ([recording], 1.25)
    assert "will be erased" in airflow.question(run)
    assert airflow.answer(run, STEWARD, "Reject") == 200
    assert (airflow.ended(run), airflow.states(run)["erase"], released(store)) == ("success", "skipped", before)


def test_a_night_with_no_date_and_nothing_to_do_is_green_and_so_is_upkeep(airflow, store):
    runs = airflow.trigger("phone_nightly", sources=["librivox"], dry_run=True), airflow.trigger("phone_upkeep")
    assert [airflow.ended(run) for run in runs] == ["success", "success"]
    assert airflow.states(runs[0])["analyse"] == "skipped"
    assert airflow.states(runs[1]) == {
        "withdraw": "success",
        "tidy": "success",
        "verify": "success",
        "back_up": "skipped",
    }
    assert len(airflow.notices.read_text().splitlines()) == 1
