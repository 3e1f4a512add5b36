"""LibriVox: every Italian book, and the Italian sections of multilingual ones."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from functools import partial
from typing import Annotated, Any, ClassVar
from urllib.parse import unquote

from pydantic import BaseModel, BeforeValidator, NonNegativeFloat, ValidationError

from phone_ingest.errors import Paused, PhoneError
from phone_ingest.records import Author, Description, Evidence, Person, Rights
from phone_ingest.settings import Url
from phone_ingest.sources import books
from phone_ingest.sources.archive_org import ArchiveItem, item_in
from phone_ingest.sources.base import Book, Document, Item, Offer, Offers, Problem, Scope, Source, Visit
from phone_ingest.sources.operator import Operator
from phone_ingest.sources.web import Refused, Web

PAGE = 500
Text = Annotated[str, BeforeValidator(lambda value: str(value or "").strip())]  # any string may be null


class _Writer(BaseModel):
    first_name: Text = ""
    last_name: Text = ""
    dod: Text = ""

    def as_author(self, role: str) -> Author:
        died = int(self.dod) if re.fullmatch(r"-?\d{1,4}", self.dod) else 0
        return Author(name=f"{self.first_name} {self.last_name}".strip(), role=role, died=died or None)


class _Reader(BaseModel):
    reader_id: Text
    display_name: Text = ""


class _Section(BaseModel):
    id: Text
    section_number: Text = ""
    title: Text = ""
    listen_url: Text = ""
    language: Text = ""
    playtime: Text = ""
    readers: list[_Reader] | None = None


class _Project(BaseModel):
    id: Text
    language: Text = ""
    title: Text = ""
    url_librivox: Text = ""
    url_iarchive: Text = ""
    url_text_source: Text = ""
    authors: list[_Writer] | None = None
    translators: list[_Writer] | None = None
    sections: list[_Section] | None = None

    def italian_sections(self) -> list[_Section]:
        # In a book of one language, the sections' own says "English" by default.
        wanted = [s for s in self.sections or [] if self.language == "Italian" or s.language == "Italian"]
        return sorted(wanted, key=lambda section: _number(section.section_number))


class LibriVox(Source):
    kind: ClassVar[str] = "librivox"

    url: Url = "https://librivox.org"
    archive_url: Url = "https://archive.org"
    gutenberg_url: Url = "https://aleph.gutenberg.org"
    wikisource_url: Url = "https://it.wikisource.org"
    other_hosts: tuple[Url, ...] = ("https://*.archive.org",)
    pace_s: NonNegativeFloat = 1
    api_pace_s: NonNegativeFloat = 4

    def offers(self, visit: Visit) -> Offers:
        hosts = self.archive_url, self.gutenberg_url, self.wikisource_url, *self.other_hosts
        with Web(visit.operator, [self.url], self.api_pace_s) as api, Web(visit.operator, hosts, self.pace_s) as web:
            for book_id in self._book_ids(api, visit.scope):
                if book_id in visit.memory and all(map(visit.is_settled, visit.memory[book_id])):
                    continue
                try:
                    projects = self._ask(api, id=book_id, extended=1)
                    offers = [offer for project in projects for offer in self._offers_of(project, web)]
                except Paused:
                    raise
                except (PhoneError, ValidationError) as error:
                    yield Problem(f"LibriVox book {book_id}", str(error))
                    continue
                if projects and projects[0].url_iarchive and not any(isinstance(offer, Problem) for offer in offers):
                    visit.memory[book_id] = [o.work if isinstance(o, Book) else o.origin for o in offers]
                yield from offers

    def check(self, operator: Operator) -> str:
        text_sites = self.gutenberg_url, self.wikisource_url
        with Web(operator, [self.url, self.archive_url, *text_sites, *self.other_hosts], 0) as web:
            for site in text_sites:
                with suppress(Refused):  # any answer shows that it can be reached
                    web.get(f"{site}/robots.txt")
            projects = self._ask(web, limit=1, extended=1)
            if not projects or not (name := item_in(projects[0].url_iarchive)):
                raise PhoneError(f"{self.url} lists no finished book")
            files = ArchiveItem(web, self.archive_url, name).files
        return f"the catalogue and text sites answer, and archive.org lists {len(files)} files for its first book"

    def _book_ids(self, api: Web, scope: Scope) -> Iterator[str]:
        if scope.ids and not (scope.since or scope.until):
            return iter(sorted(name for name in scope.ids if name.isdigit()))
        # The API can only say what was catalogued since a day, and never says on which.
        too_late = set(self._catalogued_since(api, scope.until + timedelta(1))) if scope.until else set()
        return (
            name for name in self._catalogued_since(api, scope.since) if name not in too_late and scope.has_id(name)
        )

    def _catalogued_since(self, api: Web, day: date | None) -> Iterator[str]:
        """There is no filter by language, no total, and a short page is not the last."""
        since = {"since": int(datetime.combine(day, time(), UTC).timestamp())} if day else {}
        seen: set[str] = set()
        offset = 0
        while page := self._ask(api, fields="{id,language,url_librivox}", limit=PAGE, offset=offset, **since):
            if not (fresh := [project for project in page if project.id not in seen]):
                raise PhoneError(f"{self.url} repeats a page of its catalogue")
            yield from (p.id for p in fresh if p.url_librivox and p.language in ("Italian", "Multilingual"))
            seen.update(project.id for project in fresh)
            offset += len(page)

    def _ask(self, api: Web, **parameters: str | int) -> list[_Project]:
        answer: Any
        try:
            answer = api.get_json(f"{self.url}/api/feed/audiobooks", format="json", **parameters)
        except Refused as error:
            if error.status == 404 and b"could not be found" in error.body:
                return []
            raise
        if "books" not in answer:
            if "could not be found" in str(answer):
                return []
            raise PhoneError(f"{self.url} answered {str(answer)[:100]}")
        return [_Project.model_validate(book) for book in answer["books"]]

    def _offers_of(self, project: _Project, web: Web) -> Iterator[Offer]:
        name, sections = item_in(project.url_iarchive), project.italian_sections()
        if not (name and sections and project.url_librivox and project.language in ("Italian", "Multilingual")):
            return
        item = ArchiveItem(web, self.archive_url, name)
        if project.language == "Italian":
            yield Book(f"librivox:{project.id}", partial(self._text, web, project.url_text_source))
        for section in sections:
            if file := item.original_of(unquote(section.listen_url.rpartition("/")[2])):
                yield Item(
                    origin=item.url_of(file),
                    rights=_rights(project, section, item),
                    description=_description(project, section),
                    evidence=self._evidence(project, item),
                    fetch=partial(item.download, file),
                    seconds=_number(section.playtime),
                    size=file.size,
                )
            else:
                yield Problem(
                    f"LibriVox book {project.id}, section {section.section_number}", f"{name} has no original for it"
                )

    def _evidence(self, project: _Project, item: ArchiveItem) -> tuple[Evidence, ...]:
        catalogue = f"{self.url}/api/feed/audiobooks?id={project.id}&extended=1&format=json"
        return (
            Evidence(saw=project.model_dump_json(include={"url_librivox", "authors", "translators"}), where=catalogue),
            Evidence(saw=f"licenseurl: {', '.join(item.licence_urls) or 'none'}", where=item.metadata_url),
        )

    def _text(self, web: Web, link: str) -> Document | None:
        return (
            books.from_gutenberg(web, self.gutenberg_url, link)
            or books.from_wikisource(web, self.wikisource_url, link)
            or books.from_scan(web, self.archive_url, link)
        )


def _rights(project: _Project, section: _Section, item: ArchiveItem) -> Rights:
    authors = [writer.as_author("author") for writer in project.authors or []]
    if not authors or project.language != "Italian":
        # A multilingual project does not say who wrote or translated each section.
        authors.append(Author(name="this section's writer", role="author or translator", died=None))
    authors += [writer.as_author("translator") for writer in project.translators or []]
    other_terms = [url for url in item.licence_urls if "publicdomain" not in url]
    readers = ", ".join(reader.display_name for reader in section.readers or [] if reader.display_name)
    return Rights(
        license="CC0-1.0" if any("/zero/" in url for url in item.licence_urls) else "CC-PDM-1.0",
        creator=f"{readers or 'Volunteers'}, for LibriVox",
        title=project.title,
        link=project.url_librivox,
        authors=tuple(authors),
        objection=f"archive.org gives it other terms: {other_terms[0]}" if other_terms else None,
    )


def _description(project: _Project, section: _Section) -> Description:
    readers = tuple(Person(id=reader.reader_id) for reader in section.readers or [])
    return Description(
        language="it",
        style="read",
        title=f"{project.title}: {section.title}",
        work=f"librivox:{project.id}" + ("" if project.language == "Italian" else f":{section.id}"),
        people=readers,
        has_notices=True,
        is_solo=len(readers) == 1,
    )


def _number(text: str) -> int:
    return int(text) if text.isdecimal() else 0
