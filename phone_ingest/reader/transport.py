"""Reads files and byte ranges from a folder, S3 or HTTPS. It never lists, since a trainer's keys may not."""

import os
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import httpx
from tenacity import retry, retry_if_exception_type, stop_after_attempt, wait_exponential

from phone_ingest.errors import PhoneError, Transient, one_line
from phone_ingest.store.objects import Missing

CHUNK = 2**18
TIMEOUT_S = 30
_ABSENT = {403, 404, 410}  # S3 answers 403 for a missing key to those who may not list
_PAST_THE_END = 416


class Transport(ABC):
    def __init__(self, url: str) -> None:
        self.url = url

    def read(self, path: str, start: int = 0, stop: int | None = None) -> bytes:
        """All of a file, or a range, which is short if the file is. Raises `Missing`, or at last `Transient`."""
        chunks: list[bytes] = []
        while not self._read_on(path, start, stop, chunks):
            pass
        return b"".join(chunks)

    @retry(
        retry=retry_if_exception_type(Transient),
        stop=stop_after_attempt(9),
        wait=wait_exponential(0.25, max=20),
        reraise=True,
    )
    def _read_on(self, path: str, start: int, stop: int | None, chunks: list[bytes]) -> bool:
        """False if the connection broke after bringing more of a range, which does not count as a failure."""
        if stop is None:
            chunks.clear()  # a manifest may have been replaced meanwhile
        before = len(chunks)
        try:
            for chunk in self._chunks(path, start + sum(map(len, chunks)), stop):
                chunks.append(chunk)
        except Transient:
            if stop is None or len(chunks) == before:
                raise
            return start + sum(map(len, chunks)) == stop
        return True

    @abstractmethod
    def _chunks(self, path: str, start: int, stop: int | None) -> Iterator[bytes]: ...


class Folder(Transport):
    def _chunks(self, path: str, start: int, stop: int | None) -> Iterator[bytes]:
        try:
            with Path(self.url, path).open("rb") as file:
                file.seek(start)
                yield file.read(-1 if stop is None else stop - start)
        except (FileNotFoundError, NotADirectoryError):
            raise Missing(f"{self.url}/{path}") from None


class Remote(Transport):
    """Each process has a client of its own, since a forked worker must not use its parent's connections."""

    def __init__(self, url: str) -> None:
        super().__init__(url)
        self._clients: dict[int, Any] = {}
        self._locks: dict[int, threading.Lock] = {}

    def __reduce__(self) -> tuple[type["Remote"], tuple[str]]:
        return type(self), (self.url,)

    @property
    def _client(self) -> Any:
        with self._locks.setdefault(pid := os.getpid(), threading.Lock()):
            if pid not in self._clients:
                self._clients[pid] = self._connect()
            return self._clients[pid]

    @abstractmethod
    def _connect(self) -> Any: ...

    def _refusal(self, path: str, status: int, detail: str) -> PhoneError:
        if status in _ABSENT:
            return Missing(f"{self.url}/{path}" + f" (or is forbidden: {detail})" * (status == 403))
        return (Transient if status >= 500 or status in (408, 429) else PhoneError)(f"{self.url}/{path}: {detail}")


class Web(Remote):
    def _connect(self) -> httpx.Client:
        return httpx.Client(timeout=TIMEOUT_S, follow_redirects=True)

    def _chunks(self, path: str, start: int, stop: int | None) -> Iterator[bytes]:
        # Manifests are revised in place, so a cache's copy will not do.
        headers = (
            {"Range": _range(start, stop), "Accept-Encoding": "identity"} if stop else {"Cache-Control": "no-cache"}
        )
        try:
            with self._client.stream("GET", f"{self.url}/{path}", headers=headers) as answer:
                if answer.status_code == _PAST_THE_END:
                    return
                if not answer.is_success:
                    raise self._refusal(path, answer.status_code, f"HTTP {answer.status_code}")
                at = start if answer.status_code == 206 else 0  # some servers ignore ranges
                for chunk in answer.iter_bytes():
                    if wanted := chunk[max(0, start - at) : None if stop is None else stop - at]:
                        yield wanted
                    at += len(chunk)
                    if stop is not None and at > stop:
                        return
        except httpx.RequestError as error:
            raise Transient(f"{self.url}/{path}: {one_line(error)}") from error


class Bucket(Remote):
    def _connect(self) -> Any:
        import boto3
        from botocore.config import Config

        return boto3.Session().client("s3", config=Config(read_timeout=TIMEOUT_S, retries={"total_max_attempts": 1}))

    def _chunks(self, path: str, start: int, stop: int | None) -> Iterator[bytes]:
        from botocore import exceptions

        bucket, _, key = f"{self.url}/{path}".removeprefix("s3://").partition("/")
        part = {"Range": _range(start, stop)} if stop else {}
        try:
            with closing(self._client.get_object(Bucket=bucket, Key=key, **part)["Body"]) as body:
                yield from body.iter_chunks(CHUNK)
        except exceptions.ClientError as error:
            if (status := error.response["ResponseMetadata"]["HTTPStatusCode"]) != _PAST_THE_END:
                raise self._refusal(path, status, error.response["Error"]["Code"]) from error
        except (exceptions.ConnectionError, exceptions.HTTPClientError, exceptions.IncompleteReadError) as error:
            raise Transient(f"{self.url}/{path}: {one_line(error)}") from error
        except exceptions.BotoCoreError as error:
            raise PhoneError(f"{self.url}: {one_line(error)}") from error


def open_transport(url: str) -> Transport:
    if url.startswith("s3://"):
        return Bucket(url.rstrip("/"))
    if url.startswith(("https://", "http://")):
        return Web(url.rstrip("/"))
    if "://" in url or not url:
        raise PhoneError(f"a release is read from a folder, s3:// or https://, not {url!r}")
    return Folder(str(Path(url).expanduser().resolve()))


def _range(start: int, stop: int) -> str:
    return f"bytes={start}-{stop - 1}"
