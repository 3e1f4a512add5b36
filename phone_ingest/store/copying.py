"""Copies folders of a store from one place to another."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import BinaryIO

from phone_ingest.store.objects import Entry, Missing, Objects

THREADS = 8
Check = Callable[[str, BinaryIO], bool]


def copy_changed(source: Objects, target: Objects, folders: Iterable[str], check: Check | None = None) -> list[str]:
    """Returns what failed the check and was left. Indexes go last, so that a copy that is cut short is still whole."""
    left = []

    def copy(key: str) -> None:
        with suppress(Missing), source.open(key) as file:
            if check and not check(key, file):
                left.append(key)
            else:
                target.write(key, file)

    for folder in folders:
        keys = list(_changed(source, target, folder))
        with ThreadPoolExecutor(THREADS) as threads:
            list(threads.map(copy, (key for key in keys if not _is_index(key))))
        for key in sorted(filter(_is_index, keys), key=lambda key: (key.endswith("latest.json"), "_last" in key, key)):
            copy(key)
    return sorted(left)


def _changed(source: Objects, target: Objects, folder: str) -> Iterator[str]:
    copies = {entry.key: entry for entry in target.entries(folder)}
    for key, size, modified in source.entries(folder):
        copy = copies.get(key, Entry(key, -1, 0))
        # Manifests are revised in place, perhaps within the second.
        if copy.size != size or copy.modified < modified or (_is_index(key) and not key.startswith("private/")):
            yield key


def _is_index(key: str) -> bool:
    return "/_delta_log/" in key or (not key.startswith("private/") and (key.count("/") == 1 or "/releases/" in key))
