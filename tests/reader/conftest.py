import pytest

from phone_ingest.reader import plan
from phone_ingest.reader.transport import Transport
from tests.reader.releases import Releases


@pytest.fixture(autouse=True)
def _small_and_impatient(monkeypatch):
    """A few dozen samples then cross many windows, and retries do not wait."""
    monkeypatch.setattr(plan, "WINDOW", 6)
    monkeypatch.setattr(Transport._read_on.retry, "sleep", lambda _: None)


@pytest.fixture
def releases(tmp_path):
    return Releases(tmp_path / "l'archivio 100% è qui")


@pytest.fixture(scope="session")
def uneven(tmp_path_factory):
    """41 training samples in three unequal shards, and one shard of five for dev. Not to be changed."""
    made = Releases(tmp_path_factory.mktemp("store"))
    made.publish(made.clips(29), made.clips(2), made.clips(10, text="Però sì."), made.clips(5, split="dev"))
    return made
