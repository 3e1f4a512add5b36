import shutil
import sys
from typing import NamedTuple

import pytest

from phone_ingest.cli import main
from phone_ingest.pipeline.build import build
from phone_ingest.pipeline.maintaining.audit import lineage
from phone_ingest.pipeline.release import tag
from phone_ingest.records import Description, Rights
from phone_ingest.settings import Settings
from phone_ingest.store.store import Store
from tests.faults.harness import workers_inline
from tests.material import talk

OPEN = Rights(license="CC0-1.0", creator="The test suite")
SETTINGS = Settings(device="cpu", cores=1)
BUILD = "--license", "CC0-1.0", "--creator", "The test suite", "--protect", "none", "--language", "any"
TALKS = {"ritirata": ["sara"] * 2, "dialogo": ["nicola", "emma"] * 2, "altra": ["michael"] * 2}


class Result(NamedTuple):
    status: int
    out: str
    error: str


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs the program in this process, where faults can be injected. A traceback fails the test."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["phone-ingest", *map(str, arguments)])
        with workers_inline(), pytest.raises(SystemExit) as ended:
            main()
        (out, error), code = capsys.readouterr(), ended.value.code
        return Result(1, out, error + code) if isinstance(code, str) else Result(code or 0, out, error)

    return run


def built(path, folder, rights=OPEN):
    with workers_inline():
        return build(path, str(folder), rights, Description(), SETTINGS)


def keys_of(folder, origin):
    return [row["key"] for row in lineage(Store(str(folder))).to_pylist() if row["origin"] == origin]


@pytest.fixture(scope="session")
def small(tmp_path_factory):
    """A public release of two recordings, which is tagged, and then an internal one of a third."""
    root = tmp_path_factory.mktemp("small")
    for name, script in TALKS.items():
        talk(script).save(root / ("later" if name == "altra" else "first") / f"{name}.wav")
    built(root / "first", root / "store")
    built(root / "later", root / "store", Rights())
    tag(Store(str(root / "store")), "v1")
    return root


@pytest.fixture
def origins(small):
    return {path.stem: str(path) for path in small.glob("*/*.wav")}


@pytest.fixture
def folder(small, tmp_path):
    return shutil.copytree(small / "store", tmp_path / "store")


@pytest.fixture
def store(folder):
    return Store(str(folder))


def restate(store, origin, rights):
    changed = [r.model_copy(update={"rights": rights}) for r in store.catalogue.recordings.read() if r.origin == origin]
    store.catalogue.recordings.put(changed)
