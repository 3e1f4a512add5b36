"""How much a source may fetch or unpack for one item."""

from pathlib import Path
from typing import IO

from phone_ingest.errors import Unusable
from phone_ingest.records import Reason

MAX_AUDIO_BYTES = 8 * 2**30
MAX_TEXT_BYTES = 64 * 2**20


def check_size(size: int, limit: int) -> None:
    if size > limit:
        raise Unusable(Reason.TOO_LARGE, f"it is larger than the limit of {limit >> 20:,} MB")


def save_audio(stream: IO[bytes], folder: Path) -> Path:
    """Under a name of ours: outside names never become paths."""
    with (folder / "audio").open("wb") as file:
        while block := stream.read(2**20):
            file.write(block)
            check_size(file.tell(), MAX_AUDIO_BYTES)
    return folder / "audio"


def read_document(stream: IO[bytes]) -> bytes:
    with stream:
        data = stream.read(MAX_TEXT_BYTES + 1)
    check_size(len(data), MAX_TEXT_BYTES)
    return data
