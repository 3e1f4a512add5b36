from datetime import date, timedelta

import pytest

from phone_ingest.records import Reason, TextKind, now
from tests.material import Release, everything_in
from tests.project import speech
from tests.standins.site import Answer, Site
from tests.standins.youtube import YouTube


def webm(number):
    return speech(number, "webm", "libopus")


@pytest.fixture
def youtube(site, project):
    standin = YouTube(site)
    project.sources["youtube"] = standin.settings
    return standin


def test_a_channel_is_harvested_once_with_its_licence_by_date(youtube, project, site):
    old, new = youtube.add("old", webm(0), upload_date="20250731"), youtube.add("new", webm(1), upload_date="20250801")
    assert project.harvest().recordings == 2
    found = project.standings()
    assert [found[url].recording.rights.license for url in (old, new)] == ["CC-BY-3.0", "CC-BY-4.0"]
    assert "reuse allowed" in found[old].recording.evidence[0].saw
    assert "our-address" not in repr(found)
    assert site.requests[0].headers["From"] == "steward@example.org"

    site.requests.clear()
    assert project.harvest().recordings == 0
    assert not site.asked_for("watch|media")


def test_videos_are_anonymized_unless_said_to_need_no_protection(youtube, project):
    url = youtube.add("talk", webm(0), title="=SUM(1)\n<b>Lezione</b>")
    project.harvest()
    project.sources["youtube"]["protect"] = "none"
    assert f'"=SUM(1) <b>Lezione</b>" by A channel <{url}>: CC-BY-4.0' in project.release().credits
    del project.sources["youtube"]["protect"]
    assert project.release().column("protection") == {"anonymize"}
    assert Release(project.folder / "store", manifest="releases/000001.json").rows == {}
    assert b"Lezione" not in b"".join(everything_in(project.folder / "store/public").values())


def test_searches_ask_for_creative_commons_and_ids_and_dates_narrow(youtube, project, site):
    urls = [youtube.add(f"video{n}", webm(n), upload_date=f"2026010{n + 1}") for n in range(4)]
    youtube.add("standard", without=["license"])
    project.sources["youtube"] |= {"urls": [], "searches": ["storia & arte"], "results_per_search": 3}
    for _ in range(2):
        assert project.harvest(since=date(2026, 1, 2)).rejected == []
    assert site.asked_for("results")[0].query["search_query"] == "storia & arte"
    assert (project.standings().keys(), len(site.asked_for("watch"))) == (set(urls[1:3]), 3)
    project.harvest(ids=frozenset({"video3_____"}))
    assert project.standings().keys() == set(urls[1:])


@pytest.mark.parametrize(
    ("fields", "reason", "word"),
    [
        ({"without": ["license"]}, Reason.LICENCE, "does not show"),
        ({"license": "Standard YouTube License"}, Reason.LICENCE, "does not show"),
        ({"without": ["license"], "title": "Lezione (CC BY 4.0)"}, Reason.LICENCE, "does not show"),
        ({"description": "Licenza CC BY-NC 4.0"}, Reason.LICENCE, "BY-NC"),
        ({"description": "creativecommons.org/licenses/by-sa/4.0"}, Reason.LICENCE, "by-sa"),
        ({"description": "© Tutti i diritti riservati"}, Reason.LICENCE, "riservati"),
        ({"title": "Il futuro | TEDxMilano"}, Reason.LICENCE, "TED"),
        ({"title": "Un Ted Talk sul futuro"}, Reason.LICENCE, "TED"),
        ({"tracks": [("it", 5), ("en-US", 10)]}, Reason.OTHER_LANGUAGE, "'en'"),
        ({"tracks": [("it", 5), ("en", -1)]}, Reason.OTHER_LANGUAGE, "several"),
        ({"tracks": [("de", -1)]}, Reason.OTHER_LANGUAGE, "'de'"),
        ({"duration": 25 * 3600}, Reason.TOO_LONG, "24 hours"),
        ({"error": "Private video. Sign in if you've been granted access"}, Reason.UNAVAILABLE, "Private"),
    ],
    ids=str,
)
def test_what_may_not_be_used_is_recorded_and_never_downloaded(youtube, project, site, fields, reason, word):
    youtube.add("video", webm(0), **fields)
    (notice,) = project.harvest().rejected
    assert notice.reason is reason
    assert word in notice.detail
    assert project.harvest().rejected == []
    assert (len(site.asked_for("watch")), site.asked_for("media")) == (1, [])


@pytest.mark.parametrize("tracks", [[("en-US", 5), ("it-IT", 10), ("it", -10)], [(None, -1)]], ids=str)
def test_the_original_track_is_taken_and_never_a_better_dub(youtube, project, tracks):
    url = youtube.add("video", webm(0), tracks, title="IL TEDESCO di Ted")
    project.harvest()
    assert project.original(project.standings()[url].recording) == webm(0)


def test_ted_is_taken_under_an_agreement(youtube, project):
    youtube.add("talk", webm(0), channel="TEDx Talks")
    assert project.harvest().recordings == 0
    project.agree("ted", scope=["UC-channel"])
    assert project.harvest().recordings == 1


def test_uploaded_captions_come_first_automatic_ones_are_marked_and_translations_left(youtube, project):
    automatic = {"it-orig": youtube.captions("heard"), "it": youtube.captions("translated", "&tlang=it")}
    urls = [
        youtube.add("both", webm(0), subtitles={"it-IT": youtube.captions("typed")}, automatic_captions=automatic),
        youtube.add(
            "automatic", webm(1), subtitles={"live_chat": youtube.captions("chat")}, automatic_captions=automatic
        ),
        youtube.add("translated", webm(2), automatic_captions={"it": automatic["it"]}),
    ]
    project.harvest()
    texts = [
        [(t.kind, project.original(t).split()[-1]) for t in project.standings()[url].recording.texts] for url in urls
    ]
    assert texts == [[(TextKind.SUBTITLES, b"typed")], [(TextKind.AUTOMATIC_CAPTIONS, b"heard")], []]


@pytest.mark.parametrize(
    "block",
    [
        "Sign in to confirm you’re not a bot",
        "Video unavailable. This content isn't available, try again later",
        "captions",
    ],
)
def test_a_block_pauses_the_source_and_loses_nothing(youtube, project, site, monkeypatch, block):
    youtube.add("first", webm(0))
    youtube.add(
        "second",
        webm(1),
        subtitles={"it": youtube.captions("typed")},
        **({} if block == "captions" else {"error": block}),
    )
    youtube.add("third", webm(2))
    site.mishaps["/captions/typed"] = [Answer(status=429)]
    report = project.harvest()
    assert (report.recordings, report.rejected, report.problems) == (1, [], [])
    site.requests.clear()
    assert "paused until" in project.harvest().stopped
    assert site.requests == []

    youtube.videos["second_____"].pop("error", None)
    site.mishaps.clear()
    monkeypatch.setattr("phone_ingest.pipeline.harvest.now", lambda: now() + timedelta(hours=2))
    assert project.harvest().recordings == 2


@pytest.mark.parametrize(
    ("fields", "failures"),
    [({"without": ["license", "channel"]}, 1), ({"error": "Something new"}, 1), ({"live_status": "is_live"}, 0)],
    ids=str,
)
def test_what_may_pass_is_left_for_a_later_harvest(youtube, project, fields, failures):
    youtube.add("video", webm(0), **fields)
    youtube.add("other", webm(1))
    report = project.harvest()
    assert (report.recordings, report.rejected, len(report.problems)) == (1, [], failures)
    youtube.add("video", webm(0))
    assert project.harvest().recordings == 1


def test_an_id_asks_for_a_fresh_look(youtube, project):
    youtube.add("video", webm(0), without=["license"])
    project.harvest()
    youtube.add("video", webm(0), subtitles={"it": [{"ext": "vtt", "url": f"{youtube.site.url}/gone"}]})
    assert [project.harvest(ids=frozenset(ids)).recordings for ids in ([], ["video______"])] == [0, 1]


def test_media_that_keeps_failing_pauses_the_source(youtube, project, site):
    for number in range(9):
        youtube.add(f"video{number}")
        site.pages[f"/media/video{number}_____/0"] = Answer(status=403)
    assert "keeps failing" in project.harvest().stopped


def test_narrowing_an_agreement_keeps_the_protection_that_it_asked_for(youtube, project):
    url, project.sources["youtube"]["protect"] = youtube.add("video", webm(0)), "none"
    project.agree("school", scope=["UC-channel"], protection="both")
    project.harvest()
    project.agree("school", scope=["UC-other"], protection="both")
    project.harvest()
    assert project.standings()[url].ruling.protection == "both"


def test_media_on_another_host_is_not_fetched(youtube, project):
    youtube.add("video", webm(0))
    with Site() as other:
        youtube.videos["video______"]["formats"][0]["url"] = f"{other.url}/private"
        (problem,) = project.harvest().problems
    assert "not among this source's hosts" in problem.detail
    assert other.requests == []


def test_a_download_past_the_limit_is_stopped(youtube, project, monkeypatch):
    monkeypatch.setattr("phone_ingest.sources.youtube_client.MAX_AUDIO_BYTES", 1_000)
    youtube.add("video", webm(0))
    assert [notice.reason for notice in project.harvest().rejected] == [Reason.TOO_LARGE]
