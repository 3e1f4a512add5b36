"""Settings, from `phone.toml` and from `PHONE_INGEST_*` variables, which win."""

import difflib
import os
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    DirectoryPath,
    Field,
    PositiveFloat,
    PositiveInt,
    ValidationError,
)
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict

from phone_ingest.errors import PhoneError
from phone_ingest.textfile import decode_text

Model = TypeVar("Model", bound=BaseModel)
Url = Annotated[str, Field(pattern=r"^https?://[^/\s]"), AfterValidator(lambda url: url.rstrip("/"))]

DEFAULT_FILE = Path("phone.toml")
_PATHS = {"store", "models", "agreements", "deny_list", "allow_list", "inbox", "backup", "path", "sheet"}


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class SplitSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    least_hours: float = Field(10, ge=0)
    least_speakers: PositiveInt = 20
    share: float = Field(0.2, gt=0, le=0.35)
    most_hours: PositiveFloat = 20


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="PHONE_INGEST_", env_ignore_empty=True, extra="forbid", frozen=True)

    store: str | None = None
    models: DirectoryPath | None = None
    device: Literal["auto", "cpu", "cuda"] = "auto"
    cores: PositiveInt = Field(default_factory=_cores)
    diarizer: Literal["builtin", "pyannote"] = "builtin"
    pyannote_pipeline: str = "pyannote/speaker-diarization-community-1"
    voiceprints: bool = True
    segmentation: Literal["clips", "ipu"] = "clips"
    ipu_pause_s: float = Field(0.2, ge=0.1, le=2)
    machine_transcripts: bool = False
    recognizer: str | None = None
    tagger: str = "dslim/bert-base-NER"
    deny_list: Path | None = None
    allow_list: Path | None = None
    find_duplicates: bool = True
    shard_mb: float = Field(500, gt=0, le=4000)
    contact: str = Field("", pattern=r"^[^\x00-\x1f]*$")
    goal_hours: PositiveFloat = 10_000
    night_hours: PositiveFloat = 200
    non_commercial: bool | None = None
    agreements: Path | None = None
    inbox: Path = Path("inbox")
    backup: str | None = None
    batch_hours: PositiveFloat = 20
    approve_releases: bool = False
    homepage: Url | None = None
    splits: SplitSettings = SplitSettings()
    sources: dict[str, dict[str, Any]] = Field(default_factory=dict)

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return env_settings, init_settings


def load_settings(file: Path | None = None) -> Settings:
    """Read `file`, or the one that PHONE_INGEST_CONFIG names, or else `phone.toml` if there is one here."""
    file = file or (Path(named) if (named := os.environ.get("PHONE_INGEST_CONFIG")) else None)
    path = file or DEFAULT_FILE
    if not file and not path.exists():
        return validated(Settings, {}, "settings")
    values, folder = read_toml(path), path.absolute().parent
    # Paths in the file are relative to it, wherever the command runs.
    values = {"agreements": "agreements", "inbox": "inbox"} | values
    sections = values["sources"].values() if isinstance(values.get("sources"), dict) else ()
    for section in (values, *(section for section in sections if isinstance(section, dict))):
        for name in _PATHS & section.keys():
            if isinstance(value := section[name], str) and value and "://" not in value:
                section[name] = os.path.normpath(folder / os.path.expanduser(value))  # noqa: PTH111 (it never raises)
    return validated(Settings, values, str(path))


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(decode_text(path.read_bytes()))
    except (OSError, ValueError) as error:
        raise PhoneError(f"cannot read {path}: {error}") from error


def validated(kind: type[Model], values: dict[str, Any], where: str) -> Model:
    """What a person wrote, or one line that says what is wrong with it."""
    try:
        return kind(**values)
    except ValidationError as error:
        # A misspelt name is also a missing one, and the spelling is the news.
        problem = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
        name, message = ".".join(map(str, problem["loc"])), problem["msg"].removeprefix("Value error, ")
        if problem["type"] == "extra_forbidden":
            near = difflib.get_close_matches(name, kind.model_fields, 1)
            message = f"there is no setting {name}" + "".join(f"; did you mean {other}?" for other in near)
        elif problem["type"] == "missing":
            message = f"{name} is missing"
        elif name:
            message = f"{name} = {problem['input']!r}: {message}"
        raise PhoneError(f"{where}: {message}") from error
