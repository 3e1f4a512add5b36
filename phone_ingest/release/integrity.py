"""Checks that an area's files are what its manifests say, and that nothing else is there."""

import os
import tarfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from phone_ingest.release.schema import LATEST, TAGS, Manifest, Row, Shard, manifest_path
from phone_ingest.release.shelf import Damaged, Shelf, check_content, listed_paths
from phone_ingest.store.objects import Missing

Audit = Callable[[Shard, Sequence[Row]], str | None]
"""A further check of a shard that is whole."""


def file_problems(shelf: Shelf, manifests: Sequence[Manifest]) -> Iterator[str]:
    present, listed = shelf.paths(), listed_paths(manifests) | set(map(manifest_path, shelf.tags().values()))
    yield from (f"{shelf.key(path)} is missing" for path in sorted(listed - present))
    yield from (f"{shelf.key(path)} belongs to no release" for path in sorted(present - listed - {TAGS}))
    for path in sorted(shelf.stale_copies(manifests[-1]).keys() & {*present, TAGS} if manifests else ()):
        yield f"{shelf.key(path)} is not up to date"
    if manifests and shelf.manifest(twin := manifest_path(manifests[-1].version)) not in (None, manifests[-1]):
        yield f"{shelf.key(LATEST)} differs from {shelf.key(twin)}"
    for path in broken_documents(shelf, listed & present):
        yield f"{shelf.key(path)} is damaged: its checksum is wrong"


def broken_documents(shelf: Shelf, paths: Iterable[str]) -> list[str]:
    return sorted(path for path in paths if path.startswith(("credits/", "documents/")) and not shelf.is_whole(path))


def shard_problems(shelf: Shelf, shards: Iterable[Shard], threads: int, audit: Audit) -> list[str]:
    return sorted(broken_shards(shelf, shards, threads, audit).values())


def broken_shards(
    shelf: Shelf, shards: Iterable[Shard], threads: int, audit: Audit = lambda shard, rows: None
) -> dict[Shard, str]:
    """With what is wrong with each, in the order given."""
    with ThreadPoolExecutor(threads) as pool:
        found = pool.map(lambda shard: (shard, _shard_problem(shelf, shard, audit)), shards)
        return {shard: problem for shard, problem in found if problem}


def _shard_problem(shelf: Shelf, shard: Shard, audit: Audit) -> str | None:
    name = shelf.key(shard.url)
    try:
        rows = shelf.rows(shard)
        with shelf.objects.open(name) as file:
            check_content(name, file)
            with tarfile.open(fileobj=file) as tar:
                clips = [(m.name, m.offset_data, m.size) for m in tar if m.name.endswith(".flac")]
                names = tar.getnames()
            size = file.seek(0, os.SEEK_END)
    except (Missing, Damaged) as error:
        return str(error).removeprefix(f"{shelf.objects.url}/")
    if shard.sha256 not in shard.url or (shard.nsamples, shard.size) != (len(clips), size):
        return f"{name} is not as its manifest says"
    expected = [f"{row.key}.{end}" for row in rows for end in ("flac", "json", "txt")[: 2 + (row.text is not None)]]
    if names != expected or clips != [(f"{row.key}.flac", row.offset, row.size) for row in rows]:
        return f"{name} is not as its metadata says"
    return audit(shard, rows)
