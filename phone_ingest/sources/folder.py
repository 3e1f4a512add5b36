"""Recordings in a local file or folder."""

import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from phone_ingest.errors import PhoneError, Unusable
from phone_ingest.records import Reason

_SYSTEM_FILES = {"thumbs.db", "desktop.ini", "__macosx", "$recycle.bin", "system volume information", "phone.toml"}
_TRANSCRIPTS = {".txt", ".srt", ".vtt", ".textgrid", ".eaf"}


def find_files(path: Path) -> list[Path]:
    """Every file that may be a recording, by absolute path. What it is, its content decides later."""
    path = Path(os.path.abspath(path.expanduser()))  # noqa: PTH100 (the user's own name for it, links and all)
    if not path.exists():
        raise PhoneError(f"there is no file or folder {path}")
    found = list(_walk(path, set())) if path.is_dir() else [path]
    if not found:
        raise PhoneError(f"there are no recordings in {path}")
    return found


def open_file(path: Path) -> BinaryIO:
    try:
        if stat.S_ISFIFO(path.stat().st_mode):  # opening it would wait for ever
            raise Unusable(Reason.NOT_AUDIO, "it is a pipe, not a file")
        return path.open("rb")
    except OSError as error:
        raise Unusable(Reason.UNREADABLE, f"it cannot be read: {error.strerror}") from error


def origin_of(path: Path) -> str:
    """A name in another encoding keeps its bytes, as escapes."""
    return os.fsencode(path).decode(errors="backslashreplace")


def _walk(folder: Path, visited: set[Path]) -> Iterator[Path]:
    if folder.resolve() in visited or _is_store(folder):
        return
    visited.add(folder.resolve())
    try:
        entries = sorted(entry for entry in folder.iterdir() if not _is_system_file(entry))
    except PermissionError:
        yield folder  # to be rejected by name
        return
    recordings = {entry.stem.casefold() for entry in entries if entry.suffix.casefold() not in _TRANSCRIPTS}
    for entry in entries:
        if entry.is_dir():
            yield from _walk(entry, visited)
        elif entry.suffix.casefold() not in _TRANSCRIPTS or entry.stem.casefold() not in recordings:
            yield entry


def _is_system_file(path: Path) -> bool:
    return path.name.startswith((".", "~$")) or path.name.casefold() in _SYSTEM_FILES


def _is_store(folder: Path) -> bool:
    # A store's private/ may be closed to us, so its manifests count too.
    return any(os.path.exists(folder / name) for name in ("private/store.json", "public/latest.json"))  # noqa: PTH110
