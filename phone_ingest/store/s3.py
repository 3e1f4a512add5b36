"""Objects in an S3 bucket. Endpoint, region and keys come from AWS's usual variables and files."""

import io
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from email.utils import parsedate_to_datetime
from functools import cached_property
from itertools import islice
from typing import Any, BinaryIO

import boto3
from boto3.exceptions import Boto3Error
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError, HTTPClientError, IncompleteReadError
from tenacity import Retrying, retry_if_exception_type, stop_after_attempt

from phone_ingest.errors import Transient, one_line
from phone_ingest.store.lease import Lease, Seen
from phone_ingest.store.objects import ANY, ConfirmLock, Entry, Missing, Objects

LOCK_KEY = "private/lock"
ATTEMPTS = 4
# An upload in parts costs many requests, and one that is killed leaves parts that no takedown sees.
LARGEST_SINGLE_PUT = 2**32
DELETED_AT_ONCE = 1_000
_ABSENT = {"404", "NoSuchKey"}
_LOST_THE_RACE = {"PreconditionFailed", "ConditionalRequestConflict", *_ABSENT}


class _CutShort(BotoCoreError):
    fmt = "the connection broke during a download: {error}"


class S3Objects(Objects):
    def __init__(self, url: str) -> None:
        self.url = url.rstrip("/")
        self._bucket, _, self._prefix = f"{self.url}/".removeprefix("s3://").partition("/")
        with self._errors():
            self._session = boto3.Session()
            self._client = self._session.client(
                "s3", config=Config(connect_timeout=10, retries={"mode": "standard", "max_attempts": ATTEMPTS})
            )

    def read(self, key: str, offset: int = 0, size: int = -1) -> bytes:
        part: dict[str, Any] = {"Range": f"bytes={offset}-{offset + size - 1}"} if size > 0 else {}
        self._download(key, data := io.BytesIO(), **part)
        return data.getvalue()

    def open(self, key: str) -> BinaryIO:
        with ExitStack() as on_failure:
            self._download(key, file := on_failure.enter_context(tempfile.TemporaryFile()))
            file.seek(0)
            on_failure.pop_all()
        return file

    def exists(self, key: str) -> bool:
        with suppress(Missing), self._errors(key):
            self._client.head_object(**self._at(key))
            return True
        return False

    def write(self, key: str, data: bytes | BinaryIO) -> None:
        file = io.BytesIO(data) if isinstance(data, bytes) else data
        size = file.seek(0, os.SEEK_END)
        file.seek(0)
        with self._errors():
            if size <= LARGEST_SINGLE_PUT:
                self._client.put_object(Body=file, **self._at(key))
                return
            file.flush()
            # boto3 closes what it uploads.
            with os.fdopen(os.dup(file.fileno()), "rb") as copy:
                copy.seek(0)
                self._client.upload_fileobj(copy, **self._at(key))

    def create(self, key: str, data: bytes) -> bool:
        return self.swap(key, data, None) is not None

    def swap(self, key: str, data: bytes, etag: str | None) -> str | None:
        """Write if the object's tag is `etag`, or for None if it is absent. Returns the new tag.

        None may also mean that the write was made and its answer lost, so that the retry lost to it.
        """
        condition: dict[str, Any] = {"IfMatch": etag} if etag else {"IfNoneMatch": "*"}
        with self._errors():
            try:
                return self._client.put_object(Body=data, **self._at(key) | condition)["ETag"]
            except ClientError as error:
                if _code(error) in _LOST_THE_RACE:
                    return None
                raise

    def look(self, key: str) -> Seen | None:
        try:
            answer = self._download(key, data := io.BytesIO())
        except Missing:
            return None
        server_time = parsedate_to_datetime(answer["ResponseMetadata"]["HTTPHeaders"]["date"])
        return Seen(data.getvalue(), answer["ETag"], (server_time - answer["LastModified"]).total_seconds())

    def copy(self, key: str, to: str) -> None:
        with self._errors(key):
            self._client.copy_object(CopySource={"Bucket": self._bucket, "Key": self._prefix + key}, **self._at(to))

    def entries(self, folder: str, starting: tuple[str, ...] = ANY) -> Iterator[Entry]:
        pages = self._client.get_paginator("list_objects_v2")
        with self._errors():
            prefixes = (f"{self._prefix}{folder}/{beginning}" for beginning in starting)
            for page in (page for prefix in prefixes for page in pages.paginate(Bucket=self._bucket, Prefix=prefix)):
                for found in page.get("Contents", []):
                    if not (key := found["Key"].removeprefix(self._prefix)).endswith("/"):
                        yield Entry(key, found["Size"], found["LastModified"].timestamp())

    def delete(self, keys: Iterable[str]) -> None:
        self._delete({"Key": self._prefix + key} for key in keys)

    def forget_versions(self, prefix: str) -> None:
        if not self._may_keep_versions:
            return
        pages = self._client.get_paginator("list_object_versions")
        with self._errors():
            found = list(pages.paginate(Bucket=self._bucket, Prefix=self._prefix + prefix))
        past = (version for page in found for version in page.get("Versions", []) if not version["IsLatest"])
        self._delete({"Key": version["Key"], "VersionId": version["VersionId"]} for version in past)
        # Markers go last, or what they hide would be current again.
        markers = (marker for page in found for marker in page.get("DeleteMarkers", []))
        self._delete({"Key": marker["Key"], "VersionId": marker["VersionId"]} for marker in markers)

    @contextmanager
    def lock(self) -> Iterator[ConfirmLock]:
        with Lease(self, LOCK_KEY) as lease:
            yield lease.renew

    def delta_options(self) -> dict[str, str]:
        credentials = self._session.get_credentials()
        keys = credentials.get_frozen_credentials() if credentials else None
        endpoint = self._client.meta.endpoint_url
        options = {
            "AWS_ACCESS_KEY_ID": keys and keys.access_key,
            "AWS_SECRET_ACCESS_KEY": keys and keys.secret_key,
            "AWS_SESSION_TOKEN": keys and keys.token,
            "AWS_REGION": self._session.region_name or "us-east-1",
            "AWS_ENDPOINT_URL": None if endpoint.endswith(".amazonaws.com") else endpoint,
            "AWS_ALLOW_HTTP": str(endpoint.startswith("http://")).lower(),
        }
        return {name: value for name, value in options.items() if value}

    @cached_property
    def _may_keep_versions(self) -> bool:
        with self._errors(), suppress(ClientError):  # not everyone may ask
            return "Status" in self._client.get_bucket_versioning(Bucket=self._bucket)
        return True

    def _download(self, key: str, file: BinaryIO, **options: Any) -> Any:
        """boto3 retries a request, but not a body that breaks off."""

        def attempt() -> Any:
            answer = self._client.get_object(**self._at(key) | options)
            file.seek(0)
            file.truncate()
            try:
                shutil.copyfileobj(answer["Body"], file, 2**20)
            except (HTTPClientError, IncompleteReadError) as error:
                raise _CutShort(error=error) from error
            return answer

        retrying = Retrying(retry=retry_if_exception_type(_CutShort), stop=stop_after_attempt(ATTEMPTS), reraise=True)
        with self._errors(key):
            return retrying(attempt)

    def _delete(self, targets: Iterator[Any]) -> None:
        while batch := list(islice(targets, DELETED_AT_ONCE)):
            with self._errors():
                answer = self._client.delete_objects(Bucket=self._bucket, Delete={"Objects": batch, "Quiet": True})
            # The request succeeds even when its deletions do not.
            for failure in (failure for failure in answer.get("Errors", []) if failure.get("Code") not in _ABSENT):
                raise Transient(f"{self.url}: cannot delete {failure.get('Key')}: {failure.get('Message')}")

    def _at(self, key: str) -> dict[str, Any]:
        return {"Bucket": self._bucket, "Key": self._prefix + key}

    @contextmanager
    def _errors(self, key: str | None = None) -> Iterator[None]:
        try:
            yield
        except (Boto3Error, BotoCoreError, ClientError, ValueError) as error:
            if key and isinstance(error, ClientError) and _code(error) in _ABSENT:
                raise Missing(f"{self.url}/{key}") from None
            raise Transient(f"{self.url}: {one_line(error)}") from error


def _code(error: ClientError) -> str:
    return error.response.get("Error", {}).get("Code", "")
