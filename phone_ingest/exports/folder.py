"""Makes an export's folder, so that it replaces nothing and is never half there."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from phone_ingest.errors import PhoneError
from phone_ingest.exports.notice import SUMMARY

UNFINISHED = "UNFINISHED"


def check_is_free(out: Path) -> None:
    if not str(out).isprintable():
        raise PhoneError(f"{str(out)!r} has a tab or another control character, which manifests cannot hold")
    if (out / UNFINISHED).exists():
        raise PhoneError(f"another export to {out} is running or was killed: delete {out / UNFINISHED} if it is dead")
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise PhoneError(f"{out} is not an empty folder, and an export replaces nothing")


@contextmanager
def staged(out: Path) -> Iterator[Path]:
    """Files are written to a folder within `out`, and move up only if the block ends well."""
    (unfinished := out / UNFINISHED).mkdir(parents=True)  # of two racing exports, one fails here
    try:
        yield unfinished
        written = sorted(unfinished.iterdir(), key=lambda path: path.name == SUMMARY)
        for taken in (out / path.name for path in written if (out / path.name).exists()):
            raise PhoneError(f"{taken} has appeared meanwhile, and an export replaces nothing")
        for path in written:
            path.rename(out / path.name)
    finally:
        shutil.rmtree(unfinished)
