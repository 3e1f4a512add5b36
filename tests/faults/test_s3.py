"""S3 errors and broken connections, and what a step costs in requests."""

import io
from collections import Counter

import pytest
from botocore.retries.standard import ExponentialBackoff

from phone_ingest.errors import Transient
from phone_ingest.pipeline.maintaining.audit import verify
from phone_ingest.pipeline.release import release, withdraw
from phone_ingest.pipeline.stewarding.targets import Request
from phone_ingest.pipeline.takedown import record_takedown
from phone_ingest.records import Area
from phone_ingest.store import layout, lease
from phone_ingest.store.copying import copy_changed
from phone_ingest.store.objects import open_objects
from phone_ingest.store.s3 import LOCK_KEY
from phone_ingest.store.store import Store
from tests.faults.conftest import OPEN, SETTINGS, restate
from tests.faults.harness import releases, traces
from tests.invented import Invented
from tests.standins.proxy import Mishap, Proxy

FOLDERS = "private", *Area


@pytest.fixture
def proxy(s3_url, s3_server, monkeypatch):
    monkeypatch.setattr(ExponentialBackoff, "delay_amount", lambda *_: 0)
    with Proxy(s3_server) as running:
        monkeypatch.setenv("AWS_ENDPOINT_URL", running.url)
        yield running


@pytest.fixture
def remote(proxy, s3_url, store):
    """A copy of `store` in the bucket."""
    store.objects.delete([LOCK_KEY])
    copy_changed(store.objects, open_objects(s3_url), FOLDERS)
    return Store(s3_url)


def fetched(remote, folder):
    copy_changed(remote.objects, open_objects(str(folder)), FOLDERS)
    return folder


def is_free(objects):
    return objects.read(LOCK_KEY) == lease.FREE


@pytest.mark.parametrize("mishap", Mishap)
def test_every_kind_of_request_outlasts_a_mishap(proxy, s3_url, mishap):
    objects, data = open_objects(s3_url), bytes(range(256)) * 1_000
    proxy.choose = lambda request: mishap if request.repeats % 2 == 0 else None
    objects.write("public/a", io.BytesIO(data))
    objects.copy("public/a", "public/b")
    with objects.open("public/b") as file:
        assert file.read() == data
    assert (objects.read("public/a"), objects.read("public/a", 5, 100)) == (data, data[5:105])
    objects.delete(["public/a"])
    assert (list(objects.keys("public")), objects.exists("public/a")) == (["public/b"], False)
    with objects.lock() as confirm:
        confirm()
        confirm()
    assert is_free(objects)
    assert {request.method for request in proxy.spoiled} == {"GET", "HEAD", "PUT", "POST"}


@pytest.mark.parametrize("mishap", Mishap)
def test_a_lasting_fault_is_an_error_and_not_a_short_or_missing_file(proxy, s3_url, mishap):
    (objects := open_objects(s3_url)).write("public/a", bytes(1_000))
    proxy.choose = lambda request: mishap
    for fetch in (objects.read, objects.read_if_any, objects.open):
        with pytest.raises(Transient):
            fetch("public/a")


def test_a_lease_outlasts_a_renewal_of_which_it_never_heard(proxy, s3_url):
    with (objects := open_objects(s3_url)).lock() as confirm:
        proxy.choose = lambda request: Mishap.LOST_ANSWER
        with pytest.raises(Transient):
            confirm()
        proxy.choose = lambda request: None
        confirm()
    assert is_free(objects)


def test_the_retry_of_a_lease_s_release_does_not_free_the_next_holder_s(proxy, s3_url):
    objects = open_objects(s3_url)

    def taken_before_the_retry(request):
        if not request.repeats:
            return Mishap.LOST_ANSWER
        proxy.choose = lambda request: None
        return objects.write(LOCK_KEY, b"the next run")

    with objects.lock():
        proxy.seen.clear()
        proxy.choose = taken_before_the_retry
    assert objects.read(LOCK_KEY) == b"the next run"


def test_a_takedown_and_a_release_finish_though_writes_lose_their_answers(
    proxy, remote, store, folder, origins, tmp_path
):
    def steps(store):
        yield lambda: restate(store, origins["altra"], OPEN)
        yield lambda: record_takedown(store, Request(origin=[origins["ritirata"]]), "A steward", "asked to")
        yield lambda: release(store, SETTINGS)

    def lost_answer(request):
        """But only of the first commit to each table, since that stops the run."""
        table, is_commit, _ = request.path.partition("/_delta_log/")
        is_spared = is_commit and any(earlier.path.startswith(table + is_commit) for earlier in proxy.spoiled)
        return None if request.method in ("GET", "HEAD") or request.repeats or is_spared else Mishap.LOST_ANSWER

    def until_done(step, tries=12):
        try:
            step()
        except Transient:  # Delta Lake cannot tell that the commit which beat it was its own
            assert tries
            until_done(step, tries - 1)

    for step in steps(store):
        step()
    proxy.seen.clear()
    proxy.choose = lost_answer
    for step in steps(remote):
        until_done(step)
    proxy.choose = lambda request: None

    assert any("_delta_log" in request.path for request in proxy.spoiled)
    copy = fetched(remote, tmp_path / "copy")
    assert releases(copy) == releases(folder)
    assert (traces(copy, b"ritirata"), verify(Store(str(copy)), 1)) == ([], [])
    for table in Store(str(copy)).catalogue.tables:
        assert max(Counter(table.arrow([table.key])[0].to_pylist()).values(), default=1) == 1


def test_an_outage_is_not_taken_for_damage(proxy, remote, origins, tmp_path, folder):
    """A shard that is thought to be lost would leave every release."""
    record_takedown(remote, Request(origin=[origins["ritirata"]]), "A steward", "asked to")
    proxy.choose = lambda request: Mishap.CUT_BODY if request.path.endswith(".tar") else None
    for step in (lambda: withdraw(remote, SETTINGS), lambda: verify(remote, 1)):
        with pytest.raises(Transient, match="connection broke"):
            step()
    proxy.choose = lambda request: None
    assert releases(fetched(remote, tmp_path / "copy")) == releases(folder)


def test_requests_do_not_grow_with_the_clips_and_none_lists_the_whole_store(proxy, s3_url):
    def requests(url, clips):
        world = Invented(url)
        origins = [world.add([n], clips=clips, text=False, heard=False) for n in range(2)]
        world.commit()
        proxy.requests.clear()
        release(world.store, SETTINGS)
        record_takedown(world.store, Request(origin=origins[:1]), "A steward", "asked to")
        withdraw(world.store, SETTINGS)
        root = url.split("/", 3)[3]
        listed = {r.query["prefix"].removeprefix(root) for r in proxy.requests if "prefix" in r.query}
        assert listed
        assert listed.isdisjoint(["", "/", "/private/", *(f"/{folder}/" for folder in layout.BY_CONTENT)])
        # The lease is renewed by the clock.
        return Counter(r.method for r in proxy.requests if LOCK_KEY not in r.path and layout.CATALOGUE not in repr(r))

    assert requests(f"{s3_url}/few", 2) == requests(f"{s3_url}/many", 60)


def test_a_download_is_one_request_and_so_are_a_thousand_deletions(proxy, s3_url):
    (objects := open_objects(s3_url)).write("public/0", io.BytesIO(bytes(9_000_000)))
    objects.open("public/0").close()
    objects.delete(f"public/{n}" for n in range(1_001))
    assert [request.method for request in proxy.requests] == ["PUT", "GET", "POST", "POST"]
    assert not objects.exists("public/0")
