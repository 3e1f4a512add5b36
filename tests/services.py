"""What tests that start servers share."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager, suppress

import boto3
import pytest
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError


def require(*programs):
    if missing := [program for program in programs if not shutil.which(program)]:
        (pytest.fail if os.environ.get("REQUIRE_SERVICES") else pytest.skip)(f"not on PATH: {', '.join(missing)}")


def free_ports(count):
    """Below the range from which other connections take theirs, and apart for each test process."""
    ports = []
    while len(ports) < count:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port := next(_candidates))):
                ports.append(port)
    return ports


_candidates = iter(range(20_000 + os.getpid() % 100 * 100, 32_000))


def seaweedfs_options(s3_port):
    names = [f"-{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
    ports = (f"{name}={port}" for name, port in zip(names, [s3_port, *free_ports(7)], strict=True))
    return ["-master.volumeSizeLimitMB=64", "-volume.max=100", *ports]


def until(condition, what, seconds=300):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.5)
    return found


@contextmanager
def seaweedfs(folder):
    """The endpoint of an S3 server that has the bucket `corpus`."""
    (port,) = free_ports(1)
    command = [
        *["weed", "server", f"-dir={folder}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-s3", "-s3.port.iceberg=0"],
        *["-master.peers=none", "-master.telemetry=false", *seaweedfs_options(port)],
    ]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            endpoint = f"http://127.0.0.1:{port}"
            client = boto3.client("s3", endpoint_url=endpoint, config=Config(retries={"max_attempts": 0}))
            until(lambda: _has_bucket(client), "SeaweedFS has started", 60)
            yield endpoint
        finally:
            server.kill()


def _has_bucket(client):
    with suppress(BotoCoreError, ClientError):
        if not client.list_buckets()["Buckets"]:
            client.create_bucket(Bucket="corpus")
        return client.put_object(Bucket="corpus", Key="ready", Body=b"yes")
