"""Copies folders of a store from one place to another."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import BinaryIO, NamedTuple

from phone_ingest.store.layout import BY_CONTENT, DERIVED, LATEST
from phone_ingest.store.objects import ANY, Entry, Missing, Objects

THREADS = 8
Check = Callable[[str, BinaryIO], bool]


class Copied(NamedTuple):
    left: list[str]
    """What failed the check."""
    surplus: list[str]
    """What only the target has."""


def copy_changed(
    source: Objects,
    target: Objects,
    folders: Iterable[str],
    check: Check | None = None,
    contents: tuple[str, ...] = ANY,
) -> Copied:
    """Indexes go last, so that a copy that is cut short is still whole.

    Of what is named by content, only those with the beginnings in `contents` are compared.
    """
    left, surplus = list[str](), list[str]()

    def copy(key: str) -> None:
        with suppress(Missing), source.open(key) as file:
            if check and not check(key, file):
                left.append(key)
            else:
                target.write(key, file)

    for folder in folders:
        starting = contents if folder in BY_CONTENT else ANY
        copies = {entry.key: entry for entry in target.entries(folder, starting)}
        entries = [entry for entry in source.entries(folder, starting) if not entry.key.startswith(DERIVED)]
        keys = list(_changed(entries, copies))
        surplus += copies.keys() - {entry.key for entry in entries}
        with ThreadPoolExecutor(THREADS) as threads:
            list(threads.map(copy, (key for key in keys if not _is_index(key))))
        for key in sorted(filter(_is_index, keys), key=lambda key: (key.endswith(LATEST), "_last" in key, key)):
            copy(key)
    return Copied(sorted(left), surplus)


def _changed(entries: Iterable[Entry], copies: Mapping[str, Entry]) -> Iterator[str]:
    for key, size, modified in entries:
        copy = copies.get(key, Entry(key, -1, 0))
        # Manifests are revised in place, perhaps within the second.
        if copy.size != size or copy.modified < modified or (_is_index(key) and not key.startswith("private/")):
            yield key


def _is_index(key: str) -> bool:
    return "/_delta_log/" in key or (not key.startswith("private/") and (key.count("/") == 1 or "/releases/" in key))
