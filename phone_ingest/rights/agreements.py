"""Agreements: what an owner allows, as a small file that a steward writes."""

import os
from datetime import date
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, StringConstraints, model_validator

from phone_ingest.records import Pool, Protection, Record, Recording
from phone_ingest.rights.licences import find_licence
from phone_ingest.settings import read_toml, validated

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class Agreement(Record):
    owner: Name
    contact: Name
    scope: tuple[Name, ...] = Field(min_length=1)
    """Names of sources, ids of channels or works, origins, or folders of them."""
    distribution: bool
    commercial_use: bool
    public_license: str | None = None
    expires: date | None = None
    """The last day on which it holds."""
    protection: Protection = Protection.BOTH
    disguise: bool = False
    voiceprints: bool = False
    confirmed: bool = True

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.distribution:
            licence = find_licence(self.public_license or "")
            if licence is None or licence.pool is None:
                raise ValueError("distribution needs a public_license that allows cutting, such as CC-BY-4.0")
            if not self.commercial_use and licence.pool in (Pool.OPEN, Pool.SHARE_ALIKE):
                raise ValueError(f"{licence.id} allows commercial use and the agreement does not: try CC-BY-NC-4.0")
        return self

    def has_expired(self, today: date) -> bool:
        return self.expires is not None and today > self.expires

    def covers(self, recording: Recording) -> bool:
        about = recording.description
        return self.covers_any(recording.source, about.channel, about.work, recording.origin)

    def covers_any(self, *names: str | None) -> bool:
        return any(
            name == part
            or name.startswith((f"{part.rstrip('/')}/", f"{part}#"))
            or (":" in part and name.startswith(f"{part}:"))
            for name in filter(None, names)
            for part in self.scope
        )


def agreement_files(folder: Path) -> dict[str, Path]:
    """Each agreement is named by its file."""
    return {path.stem: path for path in sorted(folder.glob("[!.]*")) if path.suffix.lower() == ".toml"}


def read_agreement(path: Path) -> Agreement:
    agreement = validated(Agreement, read_toml(path), str(path))
    # A part of the scope may be a path, which is then relative to the folder that holds `agreements/`.
    paths = (os.path.normpath(path.absolute().parents[1] / part) for part in agreement.scope if "://" not in part)
    return agreement.model_copy(update={"scope": tuple(dict.fromkeys([*agreement.scope, *paths]))})
