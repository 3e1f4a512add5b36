"""The text of a book, from the places that LibriVox links to, or from a steward's file."""

import io
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from bs4 import BeautifulSoup, Tag

from phone_ingest.errors import PhoneError, one_line
from phone_ingest.records import TextKind
from phone_ingest.sources.archive_org import ArchiveItem, item_in
from phone_ingest.sources.base import Document
from phone_ingest.sources.limits import MAX_TEXT_BYTES, check_size, read_document
from phone_ingest.sources.markup import BROKEN_EPUB, epub_text, page_text
from phone_ingest.sources.web import Refused, Web

MAX_PAGES = 2_000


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
    yield page_text(page)
    for chapter in chapters:
        yield from _wikisource_pages(web, site, chapter, seen)


def _linked_titles(links: list[Tag]) -> list[str]:
    found = (re.match(r"(?:/wiki/|\./)([^#?]+)", str(link.get("href", ""))) for link in links)
    titles = (_title(match[1]) for match in found if match)
    return [title for title in titles if not re.match(r"(Autore|Categoria|File|Indice|Pagina|Speciale):", title)]


def _title(in_url: str) -> str:
    return unquote(in_url).replace("_", " ").strip()


def from_file(path: Path) -> Document:
    """Plain text is kept as it is, and an EPUB becomes plain text."""
    data = read_document(path.open("rb"))
    if path.suffix.lower() == ".epub":
        try:
            data = epub_text(data).encode()
        except BROKEN_EPUB as error:
            raise PhoneError(f"{path} is not a readable EPUB: {one_line(error)}") from error
    elif path.suffix.lower() != ".txt":
        raise PhoneError(f"{path} is neither plain text (.txt) nor EPUB (.epub)")
    if not data.strip():
        raise PhoneError(f"{path} holds no text")
    return Document(TextKind.BOOK, ".txt", str(path.resolve()), data)
