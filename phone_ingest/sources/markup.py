"""What a reader says aloud, out of a web page or an EPUB."""

import io
import posixpath
import warnings
import zipfile
from urllib.parse import unquote
from xml.etree import ElementTree

from bs4 import BeautifulSoup

from phone_ingest.sources.limits import MAX_TEXT_BYTES, check_size, read_document

BROKEN_EPUB = (zipfile.BadZipFile, KeyError, ElementTree.ParseError, RuntimeError)
_NOT_READ_ALOUD = (
    "head, script, style, .ws-noexport, .mw-editsection, .ws-pagenum, .reference, .references, "
    '[typeof~="mw:Extension/ref"], [typeof~="mw:Extension/references"]'
)
_BLOCKS = "p, div, br, li, dd, tr, h1, h2, h3, h4, h5, h6, blockquote"


def page_text(page: BeautifulSoup) -> str:
    for element in page.select(_NOT_READ_ALOUD):
        element.extract()
    for block in page.select(_BLOCKS):
        block.append("\n")
    return page.get_text().strip()


def epub_text(data: bytes) -> str:
    """Its chapters in reading order. Raises one of `BROKEN_EPUB`."""
    book = zipfile.ZipFile(io.BytesIO(data))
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
        return "\n\n".join(page_text(BeautifulSoup(book.read(name), "html.parser")) for name in names)


def _xml(book: zipfile.ZipFile, name: str) -> ElementTree.Element:
    return ElementTree.fromstring(read_document(book.open(name)))
