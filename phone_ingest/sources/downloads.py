"""Large files on a server, read as streams that can jump ahead and that outlast broken connections."""

import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import httpx

from phone_ingest.errors import Transient
from phone_ingest.sources.limits import save_audio
from phone_ingest.sources.web import Refused, Web, chunks


def open_remote(web: Web, url: str) -> IO[bytes]:
    return io.BufferedReader(RemoteFile(web, url))


def download_audio(web: Web, url: str, folder: Path) -> Path:
    with open_remote(web, url) as stream:
        return save_audio(stream, folder)


class RemoteFile(io.RawIOBase):
    """It picks up where a broken connection left it."""

    WORTH_A_REQUEST = 2**20  # a shorter jump is cheaper to read through

    def __init__(self, web: Web, url: str) -> None:
        self._web, self._url = web, url
        self._position = self._buffer_at = 0
        self._buffer = memoryview(b"")
        self._response: httpx.Response | None = None
        self._chunks: Iterator[bytes] = iter(())
        self._honours_ranges = True

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        self._position = offset + {io.SEEK_SET: 0, io.SEEK_CUR: self._position}[whence]
        return self._position

    def readinto(self, target: Any) -> int:
        # Each call has its own attempts, so a long download may break any number of times.
        available = (
            self._buffer[self._position - self._buffer_at :] if self._is_buffered() else self._web.retrying(self._fill)
        )
        count = min(len(target), len(available))
        target[:count] = available[:count]
        self._position += count
        return count

    def close(self) -> None:
        self._hang_up()
        super().close()

    def _is_buffered(self) -> bool:
        return 0 <= self._position - self._buffer_at < len(self._buffer)

    def _fill(self) -> memoryview:
        ahead = self._position - self._buffer_at
        try:
            if not self._response or ahead < 0 or (ahead > self.WORTH_A_REQUEST and self._honours_ranges):
                self._connect()
            while not self._is_buffered():
                self._buffer_at += len(self._buffer)
                self._buffer = memoryview(b"")
                self._buffer = memoryview(next(self._chunks))
        except StopIteration:
            return self._buffer
        except Transient:
            self._hang_up()
            raise
        except Refused as error:
            if error.status != httpx.codes.REQUESTED_RANGE_NOT_SATISFIABLE:
                raise
            return memoryview(b"")
        return self._buffer[self._position - self._buffer_at :]

    def _connect(self) -> None:
        self._hang_up()
        self._response = self._web.request(
            self._url, {}, {"Range": f"bytes={self._position}-"} if self._position else {}
        )
        granted = re.match(r"bytes (\d+)-", self._response.headers.get("Content-Range", ""))
        self._honours_ranges = bool(granted) or not self._position
        self._buffer_at, self._buffer = int(granted[1]) if granted else 0, memoryview(b"")
        self._chunks = chunks(self._response)

    def _hang_up(self) -> None:
        if self._response:
            self._response.close()
        self._response = None
