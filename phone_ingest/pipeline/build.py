"""The main job: from a file or folder to a release."""

from pathlib import Path

from phone_ingest.errors import PhoneError
from phone_ingest.pipeline.ingest import ingest
from phone_ingest.pipeline.process import process
from phone_ingest.pipeline.release import release
from phone_ingest.pipeline.status import Status, status
from phone_ingest.pipeline.workers import Progress
from phone_ingest.records import Description, Fault, Rights
from phone_ingest.rights.gate import judge_licence
from phone_ingest.settings import Settings
from phone_ingest.sources.folder import find_files
from phone_ingest.speech.engine import prepare_engine
from phone_ingest.store.store import Store


def build(
    path: Path,
    store_url: str,
    rights: Rights,
    description: Description,
    settings: Settings,
    progress: Progress = lambda done, total: None,
) -> Status:
    """Returns the accounts of the recordings under `path`. A wrong argument changes nothing."""
    if isinstance(refusal := judge_licence(rights), Fault):
        raise PhoneError(refusal.detail)
    files = find_files(path)
    engine = prepare_engine(settings)
    store = Store(store_url, create=True)

    recordings = ingest(store, files, rights, description)
    process(store, engine, progress)
    release(store, settings)
    return status(store, recordings)
