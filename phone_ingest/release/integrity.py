"""Checks that an area's files are what its manifests say, and that nothing else is there."""

import tarfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from phone_ingest.errors import PhoneError
from phone_ingest.release.schema import TAGS, Manifest, Row, Shard
from phone_ingest.release.shelf import Shelf, check_content, listed_paths

Audit = Callable[[Shard, Sequence[Row]], str | None]
"""A further check of a shard that is whole."""


def file_problems(shelf: Shelf, manifests: Sequence[Manifest]) -> Iterator[str]:
    present, listed = shelf.paths(), listed_paths(manifests)
    yield from (f"{shelf.key(path)} is missing" for path in sorted(listed - present))
    yield from (f"{shelf.key(path)} belongs to no release" for path in sorted(present - listed - {TAGS}))
    for path in sorted(shelf.stale_copies(manifests[-1]).keys() & {*present, TAGS} if manifests else ()):
        yield f"{shelf.key(path)} is not up to date"
    for path in sorted(path for path in listed & present if path.startswith(("credits/", "documents/"))):
        try:
            with shelf.objects.open(shelf.key(path)) as file:
                check_content(shelf.key(path), file)
        except PhoneError as error:
            yield str(error)


def shard_problems(shelf: Shelf, shards: Iterable[Shard], threads: int, audit: Audit) -> list[str]:
    with ThreadPoolExecutor(threads) as pool:
        return sorted(filter(None, pool.map(lambda shard: _shard_problem(shelf, shard, audit), shards)))


def _shard_problem(shelf: Shelf, shard: Shard, audit: Audit) -> str | None:
    name = shelf.key(shard.url)
    try:
        rows = shelf.rows(shard)
        with shelf.objects.open(name) as file:
            check_content(name, file)
            with tarfile.open(fileobj=file) as tar:
                clips = [(m.name, m.offset_data, m.size) for m in tar if m.name.endswith(".flac")]
                names = tar.getnames()
    except PhoneError as error:
        return str(error).removeprefix(f"{shelf.objects.url}/")
    if shard.sha256 not in shard.url or shard.nsamples != len(clips):
        return f"{name} is not as its manifest says"
    expected = [f"{row.key}.{end}" for row in rows for end in ("flac", "json", "txt")[: 2 + (row.text is not None)]]
    if names != expected or clips != [(f"{row.key}.flac", row.offset, row.size) for row in rows]:
        return f"{name} is not as its metadata says"
    return audit(shard, rows)
