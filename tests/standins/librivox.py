"""LibriVox's API and archive.org, with their known oddities."""

import hashlib
from datetime import UTC, datetime
from urllib.parse import quote

from tests.standins.site import Answer, as_json

API = "/api/feed/audiobooks"
OUTAGE = Answer(b"<!DOCTYPE html><html><h1>A Database Error Occurred</h1></html>")
SERVER_CAP = 3  # rows in a page, whatever is asked for


class LibriVox:
    def __init__(self, site):
        self.site, self.books, self.items, self.catalogued = site, [], {}, {}
        site.pages[API] = self._feed

    @property
    def settings(self):
        urls = dict.fromkeys(["url", "archive_url", "gutenberg_url", "wikisource_url"], self.site.url)
        return urls | {"other_hosts": [], "pace_s": 0, "api_pace_s": 0}

    def add(self, number, audio, *, language="Italian", died="1900", catalogued="2020-01-01", languages=None, **fields):
        """A book with a section for each file in `audio`. Returns the sections' origins."""
        item, sections, origins = f"libro_{number}", [], []
        self.items[item] = {
            "files": [],
            "metadata": {"licenseurl": "http://creativecommons.org/publicdomain/mark/1.0/"},
        }
        self.site.pages[f"/metadata/{item}"] = lambda _: as_json(self.items[item])
        for index, data in enumerate(audio):
            # The original goes by either name, and the plain name may be a re-encoded copy.
            stem = f"l'attesa #{index}"
            original = f"{stem}_128kb.mp3" if index % 2 else f"{stem}.mp3"
            for name in (f"{stem}_64kb.mp3", *([f"{stem}.mp3"] if index % 2 else [])):
                self.add_file(item, name, b"a derived file", source="derivative", original=original)
            origins.append(self.add_file(item, original, data, source="original", format="VBR MP3"))
            sections.append(
                {
                    "id": f"{number}{index:03d}",
                    "section_number": str(index),
                    "title": f"Capitolo {index}",
                    "listen_url": f"https://www.archive.org/download/{item}/{quote(stem)}_64kb.mp3",
                    "language": languages[index] if languages else "English",
                    "playtime": "9",
                    "file_name": None,
                    "readers": [{"reader_id": "77", "display_name": "A reader"}],
                }
            )
        book = {
            "id": str(number),
            "title": f"Libro {number}",
            "language": language,
            "num_sections": "99",
            "url_text_source": None,
            "url_librivox": f"https://librivox.org/libro-{number}/",
            "url_iarchive": f"http://www.archive.org/details/{item}",
            "authors": [{"id": "1", "first_name": " A", "last_name": "Writer", "dob": "", "dod": died}],
            "translators": [],
            "sections": sections[::-1],
        }
        self.books.append(book | fields)
        self.catalogued[str(number)] = datetime.fromisoformat(catalogued).replace(tzinfo=UTC).timestamp()
        return origins

    def add_file(self, item, name, data, **fields):
        self.items[item]["files"].append(
            {"name": name, "size": str(len(data)), "md5": hashlib.md5(data).hexdigest()} | fields
        )
        stored = f"/32/items/{item}/{name}"
        self.site.pages[stored] = data
        self.site.pages[f"/download/{item}/{name}"] = Answer(status=302, headers={"Location": quote(stored)})
        return f"{self.site.url}/download/{item}/{quote(name)}"

    def _feed(self, query):
        if query.get("format") != "json":
            return Answer(b"<?xml version='1.0'?><xml/>")
        books = [book for book in self.books if query.get("id", book["id"]) == book["id"]]
        books = [book for book in books if self.catalogued[book["id"]] >= int(query.get("since", 0))]
        books = books[int(query.get("offset", 0)) :][: min(SERVER_CAP, int(query.get("limit", 50)))]
        if not books:
            return as_json({"error": "Audiobooks could not be found"}, 404)
        hidden = set() if query.get("extended") else {"url_iarchive", "sections", "translators"}
        shown = set(query["fields"].strip("{}").split(",")) if "fields" in query else books[0].keys()
        return as_json({"books": [{key: book[key] for key in shown - hidden} for book in books]})
