"""A first release from recordings that ship with the package. They are synthetic: see their README."""

import io
import json
import shutil
from collections.abc import Iterator
from pathlib import Path

import soundfile

from phone_ingest.errors import PhoneError
from phone_ingest.pipeline.build import build
from phone_ingest.pipeline.status import Status
from phone_ingest.pipeline.workers import Progress
from phone_ingest.records import Description, Rights
from phone_ingest.settings import Settings

RECORDINGS = Path(__file__).with_name("recordings")


def build_demo(folder: Path, settings: Settings, progress: Progress) -> Status:
    copies = folder / "recordings"
    copies.mkdir(parents=True, exist_ok=True)
    ours = {recording.name for recording in RECORDINGS.glob("*.opus")}
    # They would be published under the demo's licence.
    if strangers := [path for path in copies.iterdir() if path.name not in ours and not path.name.startswith(".")]:
        raise PhoneError(f"{strangers[0]} is not the demo's: choose another folder for the demo")
    for name in ours:
        shutil.copyfile(RECORDINGS / name, copies / name)
    rights = Rights(license="CC0-1.0", creator="The phone-ingest demo (synthetic speech)")
    return build(
        copies, str(folder / "store"), rights, Description(language="it", style="synthetic"), settings, progress
    )


def stream_back(store: str) -> Iterator[tuple[str, float, str | None]]:
    """Each clip's key, seconds and speaker, read as a trainer would: with nothing of ours."""
    import webdataset

    public = Path(store, "public")
    shards = [str(public / shard["url"]) for shard in json.loads((public / "latest.json").read_bytes())["shards"]]
    for sample in webdataset.WebDataset(shards, shardshuffle=False):
        audio, rate = soundfile.read(io.BytesIO(sample["flac"]))
        yield sample["__key__"], len(audio) / rate, json.loads(sample["json"])["speaker_id"]
