"""Agreements: what an owner allows, as a small file that a steward writes."""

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
        names = recording.source, recording.description.channel, recording.description.work, recording.origin
        return any(
            part in names or ("/" in part and recording.origin.startswith(f"{part.rstrip('/')}/"))
            for part in self.scope
        )


def read_agreements(folder: Path) -> dict[str, Agreement]:
    """Each is named by its file."""
    files = (path for path in sorted(folder.glob("[!.]*")) if path.suffix.lower() == ".toml")
    return {path.stem: validated(Agreement, read_toml(path), str(path)) for path in files}
