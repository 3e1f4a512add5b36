"""Recordings in a local file or folder."""

import os
import re
import stat
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from phone_ingest.errors import PhoneError, Unusable
from phone_ingest.records import Area, Description, Evidence, Reason, Rights, TextKind
from phone_ingest.sources.base import Document, Item
from phone_ingest.sources.limits import read_document

_SYSTEM_FILES = {"thumbs.db", "desktop.ini", "__macosx", "$recycle.bin", "system volume information", "phone.toml"}
TRANSCRIPTS = {
    **dict.fromkeys((".txt", ".textgrid", ".eaf"), TextKind.TRANSCRIPT),
    **dict.fromkeys((".srt", ".vtt"), TextKind.SUBTITLES),
}


def local_items(path: Path, rights: Rights, description: Description) -> list[Item]:
    """Each recording under `path`, with the transcripts that share its stem."""
    files = find_files(path, with_transcripts=True)
    beside = transcripts_by_stem(files)
    if path.is_file():
        beside = transcripts_by_stem(file for file in files[0].parent.iterdir() if file != files[0])
    evidence = Evidence(saw="the rights were stated on the command line", where=origin_of(path.absolute()))
    items = (local_item(file, rights, description, beside[stem_key(file)]) for file in _without_transcripts(files))
    return [replace(item, evidence=(evidence,)) for item in items]


def local_item(file: Path, rights: Rights, description: Description, transcripts: Sequence[Path]) -> Item:
    def documents() -> list[Document]:
        suffixes = ((path, path.suffix.lower()) for path in transcripts)
        return [Document(TRANSCRIPTS[s], s, origin_of(path), read_document(open_file(path))) for path, s in suffixes]

    stamp = " ".join(map(stamp_of, (file, *transcripts)))
    return Item(
        origin_of(file),
        rights,
        description,
        lambda folder: file,
        size=size_of(file),
        stamp=stamp,
        documents=documents,
        path=file,
    )


def find_files(path: Path, *, with_transcripts: bool = False) -> list[Path]:
    """Every file that may be a recording, by absolute path. What it is, its content decides later."""
    path = Path(os.path.abspath(path))  # noqa: PTH100 (the user's own name for it, links and all)
    if not path.exists():
        raise PhoneError(f"there is no file or folder {path}")
    found = list(_walk(path, set())) if path.is_dir() else [path]
    if not found:
        raise PhoneError(f"there are no recordings in {path}")
    return found if with_transcripts else _without_transcripts(found)


def stem_key(file: Path) -> tuple[Path, str]:
    return file.parent, file.stem.casefold()


def transcripts_by_stem(files: Iterable[Path]) -> defaultdict[tuple[Path, str], list[Path]]:
    found = defaultdict(list)
    for file in sorted(files):
        if file.suffix.lower() in TRANSCRIPTS:
            found[stem_key(file)].append(file)
    return found


def size_of(file: Path) -> int:
    """A broken link is still listed, to be rejected by name."""
    return file.stat().st_size if file.exists() else 0


def stamp_of(file: Path) -> str:
    try:
        status = file.stat()
    except OSError:
        return "unreadable"
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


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


def is_system_name(name: str) -> bool:
    return bool(re.match(r"\.[^. ]|~\$", name)) or name.casefold() in _SYSTEM_FILES


def _without_transcripts(files: Sequence[Path]) -> list[Path]:
    """A transcript with no recording stays, to be rejected by name."""
    recordings = {stem_key(file) for file in files if file.suffix.lower() not in TRANSCRIPTS}
    return [file for file in files if file.suffix.lower() not in TRANSCRIPTS or stem_key(file) not in recordings]


def _walk(folder: Path, visited: set[Path]) -> Iterator[Path]:
    if folder.resolve() in visited:
        return
    visited.add(folder.resolve())
    try:
        entries = sorted(entry for entry in folder.iterdir() if not is_system_name(entry.name))
    except PermissionError:
        yield folder  # to be rejected by name
        return
    if _is_store(folder):
        entries = [entry for entry in entries if entry.name not in ("private", *Area)]
    for entry in entries:
        yield from _walk(entry, visited) if entry.is_dir() else [entry]


def _is_store(folder: Path) -> bool:
    # A store's private/ may be closed to us, so its manifests count too.
    return any(os.path.exists(folder / name) for name in ("private/store.json", "public/latest.json"))  # noqa: PTH110
