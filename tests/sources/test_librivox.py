import zipfile
from datetime import date, timedelta

import pytest

from phone_ingest.errors import PhoneError
from phone_ingest.pipeline.judging.ledger import Ledger
from phone_ingest.pipeline.stewarding.review import approve, cases_of, refuse, supply_text
from phone_ingest.records import Reason, TextKind, now
from tests.project import speech
from tests.standins.librivox import API, OUTAGE, LibriVox
from tests.standins.site import Answer, as_json

FIRST_FILE = "/32/items/libro_1/l'attesa #0.mp3"


@pytest.fixture
def librivox(site, project):
    standin = LibriVox(site)
    project.sources["librivox"] = standin.settings
    return standin


def book_text(project):
    (work,) = project.store.catalogue.works.read()
    return work.text and (work.text.kind, project.original(work.text))


def test_takes_the_originals_of_italian_books_and_sections_once(librivox, project, site):
    wanted = librivox.add(1, [speech(0), speech(1)])
    for number in range(2, 8):
        librivox.add(number, [speech(9)], language="English")
    librivox.add(8, [speech(9)], url_librivox="")  # not finished
    wanted.append(librivox.add(9, [speech(9), speech(2)], language="Multilingual", languages=["French", "Italian"])[1])

    report = project.harvest()
    assert (report.recordings, report.problems) == (3, [])
    found = project.standings()
    assert [project.original(found[origin].recording) for origin in wanted] == [speech(0), speech(1), speech(2)]
    first = found[wanted[0]].recording
    assert [person.id for person in first.description.people] == ["77"]
    assert '"dod":"1900"' in first.evidence[0].saw

    site.requests.clear()
    assert project.harvest().recordings == 0
    assert all(request.path == API and "extended" not in request.query for request in site.requests)


def test_a_reader_has_one_id_across_books_and_is_credited(librivox, project):
    librivox.add(1, [speech(0)])
    librivox.add(2, [speech(1)])
    project.harvest()
    release = project.release()
    assert (len(release.column("recording_id")), len(release.column("speaker_id"))) == (2, 1)
    assert '"Libro 2" by A reader, for LibriVox <https://librivox.org/libro-2/>: CC-PDM-1.0' in release.credits


def test_an_outage_and_a_rate_limit_are_waited_out(librivox, project, site):
    librivox.add(1, [speech(0)])
    site.mishaps[API] = [OUTAGE, Answer(status=429)]
    assert project.harvest().recordings == 1


@pytest.mark.parametrize("answer", [OUTAGE, as_json({"status": False, "error": "Unknown method."}, 404)])
def test_a_lasting_fault_is_a_failure_and_not_an_empty_catalogue(librivox, project, site, answer):
    site.pages[API] = answer
    assert [problem.is_failure for problem in project.harvest().problems] == [True]


@pytest.mark.parametrize("honours_ranges", [True, False])
def test_a_broken_download_is_resumed(librivox, project, site, honours_ranges):
    (origin,) = librivox.add(1, [speech(0)])
    site.mishaps[FIRST_FILE], site.honours_ranges = [5_000], honours_ranges
    project.harvest()
    assert project.original(project.standings()[origin].recording) == speech(0)
    assert [request.headers.get("Range") for request in site.asked_for("^/32/")] == [None, "bytes=5000-"]


def test_a_wrong_checksum_is_not_kept_stops_nothing_and_is_tried_again(librivox, project, site):
    bad, good = librivox.add(1, [speech(0), speech(1)])
    librivox.add(2, [speech(2)])
    site.pages[FIRST_FILE], site.pages["/metadata/libro_2"] = speech(5), as_json({})
    problems = project.harvest().problems
    assert [problem.origin for problem in problems] == [bad, "LibriVox book 2"]
    assert "checksum" in problems[0].detail
    assert project.standings().keys() == {good}

    site.pages[FIRST_FILE] = speech(0)
    assert project.harvest().recordings == 1


def test_a_budget_or_a_limit_stops_a_harvest_and_the_next_resumes(librivox, project, site):
    librivox.add(1, [speech(number) for number in range(5)])
    counts = [
        project.harvest(hours=20 / 3600),
        project.harvest(limit=1),
        project.harvest(hours=1e-6),
        project.harvest(),
    ]
    assert [(report.recordings, bool(report.stopped)) for report in counts] == [
        (2, True),
        (1, True),
        (1, True),
        (1, False),
    ]
    assert len(site.asked_for("^/32/")) == 5


def test_dates_and_ids_narrow_a_backfill(librivox, project):
    origins = [librivox.add(day, [speech(day)], catalogued=f"2020-05-0{day}")[0] for day in range(1, 6)]
    project.harvest(since=date(2020, 5, 2), until=date(2020, 5, 3))
    project.harvest(ids=frozenset({"5", "404"}))
    assert project.standings().keys() == {origins[1], origins[2], origins[4]}


def test_a_dry_run_fetches_and_writes_nothing(librivox, project, site):
    librivox.add(1, [speech(0), speech(1)], url_text_source="http://www.gutenberg.org/etext/1")
    report = project.harvest(dry_run=True)
    assert report.hours_by_terms == {"CC-PDM-1.0": pytest.approx(18 / 3600)}
    assert report.original_bytes == len(speech(0) + speech(1))
    assert not site.asked_for("download|txt")
    assert not (project.folder / "store").exists()


def test_the_eu_term_covers_translators_and_an_unknown_year_waits_for_a_steward(librivox, project, site):
    last_free = now().year - 71
    (free,) = librivox.add(1, [speech(0)], died=str(last_free))
    (translated,) = librivox.add(2, [speech(1)], translators=[{"last_name": "Translator", "dod": str(last_free + 1)}])
    (unknown,) = librivox.add(3, [speech(2)], died="")
    assert [notice.origin for notice in project.harvest().rejected] == [translated]
    assert not site.asked_for("/32/items/libro_2")
    assert len(project.release().column("recording_id")) == 1
    assert (project.standings()[free].fault, project.standings()[unknown].fault.reason) == (None, Reason.IN_REVIEW)

    (case,) = cases_of(Ledger(project.store))
    approve(project.store, case.id, "A steward", "anonymous, and printed in 1850")
    assert len(project.release().column("recording_id")) == 2


def test_a_refusal_covers_later_sections_and_outlasts_the_book_s_approval(librivox, project):
    first, second, _ = librivox.add(1, [speech(n) for n in range(3)], died="19??")
    project.harvest(limit=1)
    refuse(project.store, first, "One steward", "a name is said")
    refuse(project.store, "librivox:1", "Another", "in doubt")
    assert project.harvest().recordings == 0
    approve(project.store, "librivox:1", "Another", "doubt cleared")
    assert project.harvest().recordings == 2
    approve(project.store, "librivox:1", "Another", "printed in 1850")
    assert len(project.release().column("recording_id")) == 2
    assert (project.standings()[first].fault.reason, project.standings()[second].fault) == (Reason.REFUSED, None)


def test_a_refused_book_is_fetched_once_an_agreement_covers_it(librivox, project):
    librivox.add(1, [speech(0)], died="2000")
    assert project.harvest().recordings == 0
    project.agree("heirs", scope=["librivox:1"])
    assert project.harvest().recordings == 1
    assert project.release().column("license") == {"CC-BY-4.0"}


def test_other_terms_on_archive_org_are_a_conflict(librivox, project):
    librivox.add(1, [speech(0)])
    librivox.items["libro_1"]["metadata"]["licenseurl"] = ["http://creativecommons.org/licenses/by-nc-nd/3.0/"]
    assert "other terms" in project.harvest().rejected[0].detail


def test_text_comes_from_a_gutenberg_mirror_and_a_failure_does_not_hold_up_the_audio(librivox, project, site):
    librivox.add(1, [speech(0)], url_text_source="http://www.gutenberg.org/etext/17849")
    site.pages["/1/7/8/4/17849/17849-8.txt"] = text = "perchè".encode("latin-1")
    site.mishaps["/1/7/8/4/17849/17849-8.txt"] = [Answer(status=500)] * 5
    report = project.harvest()
    assert (report.recordings, len(report.problems)) == (1, 1)
    assert project.harvest().problems == []
    assert book_text(project) == (TextKind.BOOK, text)


def test_a_text_site_that_turns_us_away_is_left_alone_and_the_audio_goes_on(librivox, project, site):
    for number in (1, 2):
        librivox.add(number, [speech(number)], url_text_source="http://it.wikisource.org/wiki/Canti")
    site.pages["/w/api.php"] = Answer(status=429, headers={"Retry-After": "9000"})
    assert project.harvest().recordings == 2
    assert len(site.asked_for("api.php")) == 1


def test_an_outage_of_archive_org_does_not_take_all_night(librivox, project, site):
    for number in range(20):
        librivox.add(number, [speech(0)])
        site.pages[f"/metadata/libro_{number}"] = Answer(status=503)
    report = project.harvest()
    assert "seems to be down" in report.stopped
    assert len(report.problems) == 5


def test_text_comes_from_wikisource_in_reading_order(librivox, project, site):
    librivox.add(1, [speech(0)], url_text_source="http://it.wikisource.org/wiki/Favole_(scelte)")
    link = '<a href="/wiki/Favole_(scelte)/{0}">{0}</a> '.format
    contents = link("Zeta") + link("Alfa") + link("Persa") + '<a href="/wiki/Altro">x</a>'
    pages = {
        "Favole (scelte)": f'<div class="ws-noexport">{contents}</div>',
        "Favole (scelte)/Zeta": 'Pri<b class="ws-pagenum">[p. 3]</b>ma<sup class="reference">1</sup><br>favola',
        "Favole (scelte)/Alfa": '<h2>Seconda<span class="mw-editsection">modifica</span></h2>',
        "Altro": "<p>Un altro libro</p>",
    }
    site.pages["/w/api.php"] = lambda query: as_json(
        {"parse": {"title": query["page"], "text": pages[query["page"]]}}
        if query["page"] in pages
        else {"error": {"code": "missingtitle"}}
    )
    project.harvest()
    assert book_text(project)[1].split() == [b"Prima", b"favola", b"Seconda"]


def test_text_comes_from_a_scan_s_ocr(librivox, project):
    librivox.add(1, [speech(0)], url_text_source="https://archive.org/stream/libro_2/page/n5")
    librivox.add(2, [], language="English")
    librivox.add_file("libro_2", "scan_djvu.txt", b"Testo", format="DjVuTXT")
    project.harvest()
    assert book_text(project) == (TextKind.OCR, b"Testo")


def test_a_link_to_any_other_site_is_not_followed_and_a_steward_supplies_the_text(librivox, project, site):
    librivox.add(1, [speech(0)], url_text_source=f"{site.url}/liberliber/index.htm")
    project.harvest()
    assert (book_text(project), site.asked_for("liber")) == (None, [])

    with zipfile.ZipFile(epub := project.folder / "Libro.EPUB", "w") as book:
        book.writestr(
            "META-INF/container.xml", '<container xmlns="urn:c"><rootfile full-path="O/book.opf"/></container>'
        )
        items = '<item id="a" href="a%20b.xhtml"/><item id="z" href="z.xhtml"/>'
        spine = '<spine><itemref idref="z"/><itemref idref="a"/></spine>'
        book.writestr("O/book.opf", f'<package xmlns="urn:p"><manifest>{items}</manifest>{spine}</package>')
        book.writestr("O/z.xhtml", '<?xml version="1.0"?><html><head><title>No</title></head><p>Così</p></html>')
        book.writestr("O/a b.xhtml", "<html><p>fin&igrave;</p></html>")
    supply_text(project.store, "1", epub, "A steward")
    project.harvest()
    assert book_text(project)[1].decode().split() == ["Così", "finì"]

    epub.write_bytes(epub.read_bytes()[:200])
    with pytest.raises(PhoneError, match="not a readable EPUB"):
        supply_text(project.store, "1", epub, "A steward")


def test_a_source_that_has_long_given_nothing_is_reported_once(project, site, monkeypatch):
    (librivox := LibriVox(site)).add(1, [speech(0)])
    project.sources = {"librivox": librivox.settings}
    assert (project.harvest().trouble, project.harvest().trouble) == (None, None)
    monkeypatch.setattr("phone_ingest.pipeline.harvest.STALL", timedelta(0))
    assert "it has given nothing since" in project.harvest().trouble
    assert project.harvest().trouble is None
