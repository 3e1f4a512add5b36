"""Settings, from `phone.toml` and from `PHONE_INGEST_*` variables, which win."""

import difflib
import os
import tomllib
from pathlib import Path
from typing import Literal

from pydantic import DirectoryPath, Field, PositiveInt, ValidationError
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict

from phone_ingest.errors import PhoneError

DEFAULT_FILE = Path("phone.toml")


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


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
    shard_mb: float = Field(500, gt=0, le=4000)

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
    """Read `file`, or else `phone.toml` in the working folder if there is one."""
    path = file or DEFAULT_FILE
    try:
        values = tomllib.loads(path.read_text("utf-8-sig")) if file or path.exists() else {}
    except (OSError, ValueError) as error:
        raise PhoneError(f"cannot read {path} as UTF-8 TOML: {error}") from error
    try:
        return Settings(**values)
    except ValidationError as error:
        problem = error.errors()[0]
        name = ".".join(map(str, problem["loc"]))
        if problem["type"] == "extra_forbidden":
            hint = "".join(
                f"; did you mean {near}?" for near in difflib.get_close_matches(name, Settings.model_fields, 1)
            )
            raise PhoneError(f"{path}: there is no setting {name}{hint}") from error
        raise PhoneError(f"setting {name} = {problem['input']!r}: {problem['msg']}") from error
