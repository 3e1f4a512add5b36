"""Objects in an S3 bucket. Endpoint, region and keys come from AWS's usual variables and files."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from email.utils import parsedate_to_datetime
from typing import Any, BinaryIO

import boto3
from boto3.exceptions import Boto3Error
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from phone_ingest.errors import Transient, one_line
from phone_ingest.store.lease import Lease
from phone_ingest.store.objects import ConfirmLock, Entry, Missing, Objects

LOCK_KEY = "private/lock"
_ABSENT = {"404", "NoSuchKey"}
_LOST_THE_RACE = {"PreconditionFailed", "ConditionalRequestConflict", *_ABSENT}


class S3Objects(Objects):
    def __init__(self, url: str) -> None:
        self.url = url.rstrip("/")
        self._bucket, _, self._prefix = f"{self.url}/".removeprefix("s3://").partition("/")
        with self._errors():
            self._session = boto3.Session()
            self._client = self._session.client(
                "s3", config=Config(connect_timeout=10, retries={"mode": "standard", "max_attempts": 4})
            )

    def read(self, key: str, offset: int = 0, size: int = -1) -> bytes:
        part: dict[str, Any] = {"Range": f"bytes={offset}-{offset + size - 1}"} if size > 0 else {}
        with self._errors(key):
            return self._client.get_object(**self._at(key) | part)["Body"].read()

    def open(self, key: str) -> BinaryIO:
        file = tempfile.TemporaryFile()  # noqa: SIM115
        with self._errors(key):
            self._client.download_fileobj(Fileobj=file, **self._at(key))
        file.seek(0)
        return file

    def exists(self, key: str) -> bool:
        return self.stat(key) is not None

    def write(self, key: str, data: bytes | BinaryIO) -> None:
        with self._errors():
            if isinstance(data, bytes):
                self._client.put_object(Body=data, **self._at(key))
                return
            data.flush()
            # boto3 closes what it uploads.
            with os.fdopen(os.dup(data.fileno()), "rb") as copy:
                copy.seek(0)
                self._client.upload_fileobj(copy, **self._at(key))

    def create(self, key: str, data: bytes) -> bool:
        return self.swap(key, data, None) is not None

    def swap(self, key: str, data: bytes, etag: str | None) -> str | None:
        """Write if the object's tag is `etag`, or for None if it is absent. Returns the new tag."""
        condition: dict[str, Any] = {"IfMatch": etag} if etag else {"IfNoneMatch": "*"}
        with self._errors():
            try:
                return self._client.put_object(Body=data, **self._at(key) | condition)["ETag"]
            except ClientError as error:
                if _code(error) in _LOST_THE_RACE:
                    return None
                raise

    def stat(self, key: str) -> tuple[str, float] | None:
        """An object's tag, and its age in seconds by the server's own clock."""
        try:
            with self._errors(key):
                head = self._client.head_object(**self._at(key))
        except Missing:
            return None
        server_time = parsedate_to_datetime(head["ResponseMetadata"]["HTTPHeaders"]["date"])
        return head["ETag"], (server_time - head["LastModified"]).total_seconds()

    def copy(self, key: str, to: str) -> None:
        with self._errors(key):
            self._client.copy_object(CopySource={"Bucket": self._bucket, "Key": self._prefix + key}, **self._at(to))

    def entries(self, folder: str) -> Iterator[Entry]:
        pages = self._client.get_paginator("list_objects_v2")
        with self._errors():
            for page in pages.paginate(Bucket=self._bucket, Prefix=f"{self._prefix}{folder}/"):
                for found in page.get("Contents", []):
                    if not (key := found["Key"].removeprefix(self._prefix)).endswith("/"):
                        yield Entry(key, found["Size"], found["LastModified"].timestamp())

    def delete(self, keys: Iterable[str]) -> None:
        with self._errors():
            for key in keys:
                self._client.delete_object(**self._at(key))

    def forget_versions(self, prefix: str) -> None:
        pages = self._client.get_paginator("list_object_versions")
        with self._errors():
            found = list(pages.paginate(Bucket=self._bucket, Prefix=self._prefix + prefix))
            past = [version for page in found for version in page.get("Versions", []) if not version["IsLatest"]]
            # Markers go last, or what they hide would be current again.
            markers = [marker for page in found for marker in page.get("DeleteMarkers", [])]
            old = [(entry["Key"], entry["VersionId"]) for entry in past]
            for key, version in old + [(entry["Key"], entry["VersionId"]) for entry in markers]:
                self._client.delete_object(Bucket=self._bucket, Key=key, VersionId=version)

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
