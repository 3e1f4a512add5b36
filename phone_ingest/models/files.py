"""Finds model files: in the user's folder first, then on the Hugging Face hub at a pinned revision."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from phone_ingest.errors import ModelUnavailable, PhoneError


@dataclass(frozen=True)
class HubFile:
    repo: str
    revision: str
    name: str
    sha256: str | None = None

    def within(self, folder: Path) -> Path:
        return folder / self.repo / self.name


@dataclass(frozen=True)
class ModelFile:
    path: Path
    sha256: str


SEGMENTATION = HubFile(
    "onnx-community/pyannote-segmentation-3.0",
    "733a93b6473d019a773298e08cefa686894b1854",
    "onnx/model_quantized.onnx",
    "93a3eb106923c9b76a7d8af07ac337dd24c2d0dcd20f1b6c55f21133e944d658",
)
CAMPPLUS = HubFile(
    "csukuangfj/speaker-embedding-models",
    "0743f301363dec56491a490f6d6cbc9d67f9a3bf",
    "3dspeaker_speech_campplus_sv_zh_en_16k-common_advanced.onnx",
    "aa3cfc16963a10586a9393f5035d6d6b57e98d358b347f80c2a30bf4f00ceba2",
)


def locate(file: HubFile, folder: Path | None) -> ModelFile:
    """A copy in `folder` is the user's choice and is taken as it is. A download must match its pin."""
    if folder and file.within(folder).is_file():
        return _hashed(file.within(folder))
    found = _hashed(_download(file))
    if file.sha256 not in (None, found.sha256):
        raise PhoneError(f"{found.path.resolve()} does not match its pinned checksum: delete it and run again")
    return found


def _download(file: HubFile) -> Path:
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(file.repo, file.name, revision=file.revision, token=False))
    except Exception as error:  # the hub's client raises its own, its transport's and the system's
        raise ModelUnavailable(
            f"cannot download {file.name} from huggingface.co/{file.repo} ({type(error).__name__}): "
            f"connect, or save it as {file.within(Path('$PHONE_INGEST_MODELS'))}"
        ) from error


def _hashed(path: Path) -> ModelFile:
    with path.open("rb") as stream:
        return ModelFile(path, hashlib.file_digest(stream, "sha256").hexdigest())
