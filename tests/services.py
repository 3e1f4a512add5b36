"""What tests that start servers share."""

import os
import shutil
import socket
import time

import pytest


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
