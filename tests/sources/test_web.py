from datetime import timedelta
from email.utils import format_datetime
from itertools import pairwise

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from phone_ingest.errors import Paused, PhoneError, Transient
from phone_ingest.records import now
from phone_ingest.sources import web as web_module
from phone_ingest.sources.downloads import RemoteFile, open_remote
from phone_ingest.sources.operator import Operator
from phone_ingest.sources.web import Web, check_host
from tests.standins.site import Answer, Site

DATA = bytes(range(251)) * 1_000


@pytest.fixture
def web(site):
    site.pages["/file"] = DATA
    with Web(Operator("steward@example.org"), [site.url], 0) as client:
        yield client


def test_requests_name_the_operator(web, site):
    web.get(f"{site.url}/file")
    assert site.requests[0].headers["User-Agent"].endswith("(steward@example.org)")


def test_without_a_contact_nothing_is_asked(site):
    with pytest.raises(PhoneError, match="set `contact`"):
        Web(Operator(""), [site.url], 0)


def test_clients_of_one_operator_take_turns_on_a_host(site, monkeypatch):
    waits, operator = [], Operator("x")
    monkeypatch.setattr(Operator, "wait", lambda _, seconds: waits.append(seconds))
    site.pages["/file"] = b""
    for _ in range(3):
        with Web(operator, [site.url], 100) as web:
            web.get(f"{site.url}/file")
    assert waits == pytest.approx([0, 100, 200], abs=20)


def test_retry_after_is_honoured(web, site):
    site.mishaps["/file"] = [Answer(status=429, headers={"Retry-After": "1"}), Answer(status=503)]
    assert web.get(f"{site.url}/file") == DATA
    assert next(later.at - first.at for first, later in pairwise(site.requests)) >= 1


@pytest.mark.parametrize(
    "wait", ["7200", format_datetime(now() + timedelta(hours=2), usegmt=True)], ids=["seconds", "date"]
)
def test_a_long_retry_after_pauses_the_source(web, site, wait):
    site.mishaps["/file"] = [Answer(status=503, headers={"Retry-After": wait})]
    with pytest.raises(Paused) as raised:
        web.get(f"{site.url}/file")
    assert raised.value.seconds == pytest.approx(7200, abs=1800)


@pytest.mark.parametrize(("status", "error", "asked"), [(429, Paused, 5), (500, Transient, 5), (403, PhoneError, 1)])
def test_attempts_are_bounded(web, site, status, error, asked):
    site.pages["/file"] = Answer(status=status)
    with pytest.raises(error):
        web.get(f"{site.url}/file")
    assert len(site.requests) == asked


def test_a_redirect_to_another_host_is_not_followed(web, site):
    with Site() as other:
        site.pages["/file"] = Answer(status=302, headers={"Location": f"{other.url}/private"})
        with pytest.raises(PhoneError, match="not among this source's hosts"):
            web.get(f"{site.url}/file")
    assert other.requests == []


@pytest.mark.parametrize(
    "url",
    [
        "http://a.archive.example/",
        "https://a.archive.example:8443/",
        "https://badarchive.example/",
        "https://a.archive.example@other.example/",
        "file:///x",
    ],
)
def test_only_the_listed_scheme_host_and_port_pass(url):
    check_host("https://ia8.us.archive.example/x", ["https://*.archive.example"])
    with pytest.raises(PhoneError):
        check_host(url, ["https://*.archive.example"])


def test_an_answer_past_the_limit_is_dropped(web, site, monkeypatch):
    monkeypatch.setattr(web_module, "MAX_TEXT_BYTES", len(DATA) - 1)
    with pytest.raises(PhoneError, match="more than"):
        web.get(f"{site.url}/file")


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.tuples(st.integers(0, len(DATA) + 9), st.integers(0, 90_000)), min_size=1, max_size=4),
    st.lists(st.integers(0, 120_000), max_size=4),
    st.booleans(),
)
def test_a_remote_file_reads_true_through_jumps_and_broken_connections(web, site, monkeypatch, reads, breaks, honours):
    monkeypatch.setattr(RemoteFile, "WORTH_A_REQUEST", 70_000)
    site.mishaps["/file"], site.honours_ranges = breaks, honours
    with open_remote(web, f"{site.url}/file") as stream:
        for start, length in reads:
            stream.seek(start)
            assert stream.read(length) == DATA[start:][:length]
