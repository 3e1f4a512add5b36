"""The text of a book, from the places that LibriVox links to, or from a steward's file."""

import io
import posixpath
import re
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree

from bs4 import BeautifulSoup, Tag

from phone_ingest.errors import PhoneError, one_line
from phone_ingest.records import TextKind
from phone_ingest.sources.archive_org import ArchiveItem, item_in
from phone_ingest.sources.base import Document
from phone_ingest.sources.limits import MAX_TEXT_BYTES, check_size, read_document
from phone_ingest.sources.web import Refused, Web

MAX_PAGES = 2_000
_NOT_READ_ALOUD = (
    "head, script, style, .ws-noexport, .mw-editsection, .ws-pagenum, .reference, .references, "
    '[typeof~="mw:Extension/ref"], [typeof~="mw:Extension/references"]'
)
_BLOCKS = "p, div, br, li, dd, tr, h1, h2, h3, h4, h5, h6, blockquote"


def from_gutenberg(web: Web, mirror: str, link: str) -> Document | None:
    """Never from the main site, which blocks programs."""
    found = re.match(r"https?://(?:www\.)?gutenberg\.(?:org|net)/(?:etext|ebooks|files|cache/epub)/(\d+)", link)
    if not found:
        return None
    number = found[1]
    folder = f"{'/'.join(number[:-1]) or '0'}/{number}"
    for path in (*(f"{folder}/{number}{kind}.txt" for kind in ("-0", "-8", "")), f"cache/epub/{number}/pg{number}.txt"):
        try:
            return Document(TextKind.BOOK, ".txt", f"{mirror}/{path}", web.get(f"{mirror}/{path}"))
        except Refused as error:
            if error.status != 404:
                raise
    return None


def from_scan(web: Web, archive_url: str, link: str) -> Document | None:
    if not (name := item_in(link)):
        return None
    item = ArchiveItem(web, archive_url, name)
    for file in item.files.values():
        if file.format == "DjVuTXT":
            try:
                return Document(TextKind.OCR, ".txt", item.url_of(file), web.get(item.url_of(file)))
            except Refused as error:
                if error.status not in (401, 403):  # only for lending
                    raise
    return None


def from_wikisource(web: Web, site: str, link: str) -> Document | None:
    found = re.match(r"https?://it\.(?:m\.)?wikisource\.org/wiki/([^#?]+)", link)
    if not found:
        return None
    text = io.BytesIO()
    for page in _wikisource_pages(web, site, _title(found[1]), set()):
        text.write(page.encode() + b"\n\n")
        check_size(text.tell(), MAX_TEXT_BYTES)
    return Document(TextKind.BOOK, ".txt", link, text.getvalue()) if text.getvalue().strip() else None


def _wikisource_pages(web: Web, site: str, title: str, seen: set[str]) -> Iterator[str]:
    """A page and then its chapters, in reading order. Only rendered pages hold the scanned text."""
    if title in seen:
        return
    seen.add(title)
    if len(seen) > MAX_PAGES:
        raise PhoneError(f"the work has more than {MAX_PAGES:,} pages on Wikisource")
    query = {"action": "parse", "prop": "text", "redirects": "1", "format": "json", "formatversion": "2"}
    answer = web.get_json(f"{site}/w/api.php", page=title, **query)
    if "parse" not in answer:
        if (code := answer.get("error", {}).get("code")) in ("missingtitle", "invalidtitle"):
            return
        raise PhoneError(f"Wikisource answered {code!r} for {title}")
    page, title = BeautifulSoup(answer["parse"]["text"], "html.parser"), answer["parse"]["title"]
    seen.add(title)
    listed = _linked_titles(page.select("#ws-summary a, .ws-summary a"))
    chapters = listed or [linked for linked in _linked_titles(page.select("a")) if linked.startswith(f"{title}/")]
    yield _prose(page)
    for chapter in chapters:
        yield from _wikisource_pages(web, site, chapter, seen)


def _linked_titles(links: list[Tag]) -> list[str]:
    found = (re.match(r"(?:/wiki/|\./)([^#?]+)", str(link.get("href", ""))) for link in links)
    titles = (_title(match[1]) for match in found if match)
    return [title for title in titles if not re.match(r"(Autore|Categoria|File|Indice|Pagina|Speciale):", title)]


def _title(in_url: str) -> str:
    return unquote(in_url).replace("_", " ").strip()


def _prose(page: BeautifulSoup) -> str:
    for element in page.select(_NOT_READ_ALOUD):
        element.extract()
    for block in page.select(_BLOCKS):
        block.append("\n")
    return page.get_text().strip()


def from_file(path: Path) -> Document:
    """Plain text is kept as it is, and an EPUB becomes plain text."""
    data = read_document(path.open("rb"))
    if path.suffix.lower() == ".epub":
        try:
            data = _epub_text(zipfile.ZipFile(io.BytesIO(data))).encode()
        except (zipfile.BadZipFile, KeyError, ElementTree.ParseError, RuntimeError) as error:
            raise PhoneError(f"{path} is not a readable EPUB: {one_line(error)}") from error
    elif path.suffix.lower() != ".txt":
        raise PhoneError(f"{path} is neither plain text (.txt) nor EPUB (.epub)")
    if not data.strip():
        raise PhoneError(f"{path} holds no text")
    return Document(TextKind.BOOK, ".txt", str(path.resolve()), data)


def _epub_text(book: zipfile.ZipFile) -> str:
    root = {
        key: value
        for file in _xml(book, "META-INF/container.xml").iterfind(".//{*}rootfile")
        for key, value in file.items()
    }
    package = _xml(book, root["full-path"])
    files = {item.attrib["id"]: unquote(item.attrib["href"]) for item in package.iterfind(".//{*}manifest/{*}item")}
    spine = (files[reference.attrib["idref"]] for reference in package.iterfind(".//{*}spine/{*}itemref"))
    names = [posixpath.normpath(posixpath.join(posixpath.dirname(root["full-path"]), name)) for name in spine]
    check_size(sum(book.getinfo(name).file_size for name in names), MAX_TEXT_BYTES)
    if "META-INF/encryption.xml" in book.namelist():
        locked = {element.get("URI") for element in _xml(book, "META-INF/encryption.xml").iter()}
        if not locked.isdisjoint(names):
            raise RuntimeError("it is protected by DRM")
    with warnings.catch_warnings(action="ignore"):  # that XHTML is being read as HTML
        return "\n\n".join(_prose(BeautifulSoup(book.read(name), "html.parser")) for name in names)


def _xml(book: zipfile.ZipFile, name: str) -> ElementTree.Element:
    return ElementTree.fromstring(read_document(book.open(name)))
