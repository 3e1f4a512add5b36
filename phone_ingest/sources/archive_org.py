"""Items on archive.org: their files, and verified downloads of them."""

import hashlib
import re
from pathlib import Path
from typing import Any
from urllib.parse import quote

from pydantic import BaseModel, TypeAdapter

from phone_ingest.errors import PhoneError
from phone_ingest.sources.downloads import download_audio
from phone_ingest.sources.web import Web


class ArchiveFile(BaseModel):
    name: str
    source: str = ""
    format: str = ""
    original: str | list[str] = ""
    md5: str = ""
    size: int = 0


def item_in(link: str) -> str | None:
    """
    >>> item_in("http://www.archive.org/details/pinocchio_librivox/page/n5")
    'pinocchio_librivox'
    """
    found = re.match(r"https?://(?:www\.)?archive\.org/(?:details|stream|download)/+(\w[\w.-]*)", link.strip())
    return found[1] if found else None


class ArchiveItem:
    def __init__(self, web: Web, base_url: str, name: str) -> None:
        self._web, self._base_url, self._name = web, base_url, name
        self.metadata_url = f"{base_url}/metadata/{name}"
        answer = web.get_json(self.metadata_url)
        # An unknown item is a 200 with an empty object.
        if not isinstance(answer, dict) or answer.get("is_dark") or "files" not in answer:
            raise PhoneError(f"archive.org has no item {name}, or has withdrawn it")
        self.files = {file.name: file for file in TypeAdapter(list[ArchiveFile]).validate_python(answer["files"])}
        self._metadata: dict[str, Any] = answer.get("metadata", {})

    @property
    def licence_urls(self) -> list[str]:
        stated = self._metadata.get("licenseurl") or []
        return [stated] if isinstance(stated, str) else list(stated)

    def original_of(self, name: str) -> ArchiveFile | None:
        """The uploaded file behind a derived one. Its name cannot be guessed from the other's."""
        file = self.files.get(name)
        for _ in range(3):
            if file is None or file.source == "original":
                return file
            file = self.files.get(str(file.original))
        return None

    def url_of(self, file: ArchiveFile) -> str:
        if ".." in file.name.split("/"):
            raise PhoneError(f"{self.metadata_url} lists a file outside its item")
        return f"{self._base_url}/download/{self._name}/{quote(file.name)}"

    def download(self, file: ArchiveFile, folder: Path) -> Path:
        if not file.md5:
            raise PhoneError("archive.org gives no checksum for it yet")
        for _ in range(2):
            # With cnt=0 we stay out of the item's view count.
            path = download_audio(self._web, f"{self.url_of(file)}?cnt=0", folder)
            with path.open("rb") as saved:
                if hashlib.file_digest(saved, lambda: hashlib.md5(usedforsecurity=False)).hexdigest() == file.md5:
                    return path
        raise PhoneError("its checksum was wrong in two downloads")
