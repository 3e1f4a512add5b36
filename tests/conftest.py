import os
import subprocess
import sys
import uuid
from pathlib import Path

import pytest
from hypothesis import settings as hypothesis_settings

from phone_ingest.pipeline.build import build as build_store
from phone_ingest.records import Description, Rights
from phone_ingest.settings import Settings
from phone_ingest.speech.engine import prepare_engine
from tests.project import Project
from tests.services import require, seaweedfs
from tests.standins.site import Site

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")

ROOT = Path(__file__).parents[1]
PROGRAM = Path(sys.executable).with_name("phone-ingest")
os.environ.setdefault("PHONE_INGEST_MODELS", str(ROOT / ".models"))
# yt-dlp finds the stand-in for YouTube's pages as a plugin.
sys.path.append(str(ROOT / "tests/standins"))
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), sys.path[-1]]))
# The test recordings are made of the same few sentences. Tests of duplicates turn this back on.
os.environ["PHONE_INGEST_FIND_DUPLICATES"] = "false"
# No test may reach a real account, whatever the developer has set up.
for name in [name for name in os.environ if name.startswith("AWS_")]:
    del os.environ[name]
os.environ |= {
    "AWS_ENDPOINT_URL": "http://127.0.0.1:9",
    "AWS_ACCESS_KEY_ID": "tests",
    "AWS_SECRET_ACCESS_KEY": "tests-secret",
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
}


@pytest.fixture
def site():
    with Site() as running:
        yield running


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture(scope="session")
def engine():
    ready = prepare_engine(Settings(device="cpu"))
    assert ready.voiceprint_model, "run `make models`"
    return ready


@pytest.fixture
def build(tmp_path):
    """Builds into `tmp_path/store`, by default with an open licence."""

    def run(path, *, store=tmp_path / "store", settings=None, description=None, **rights):
        rights = Rights(**{"license": "CC-BY-4.0", "creator": "The test suite"} | rights)
        return build_store(path, str(store), rights, description or Description(), settings or Settings(device="cpu"))

    return run


@pytest.fixture
def phone(tmp_path):
    """Runs the installed program in `tmp_path`."""

    def run(*arguments, **environment):
        command = [PROGRAM, *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, env=os.environ | environment)

    return run


@pytest.fixture(scope="session")
def s3_server(tmp_path_factory):
    require("weed")
    with seaweedfs(tmp_path_factory.mktemp("seaweedfs")) as endpoint:
        yield endpoint


@pytest.fixture
def s3_url(s3_server, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", s3_server)
    return f"s3://corpus/{uuid.uuid4().hex}/phone"


@pytest.fixture(params=["folder", "s3"])
def store_url(request, tmp_path):
    return request.getfixturevalue("s3_url") if request.param == "s3" else str(tmp_path / "l'archivio 100% #1 è qui")
