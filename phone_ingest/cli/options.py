"""Options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

if TYPE_CHECKING:
    from phone_ingest.settings import Settings
    from phone_ingest.store.store import Store

StoreOption = Annotated[
    str | None, Option("--store", metavar="STORE", help="A folder or s3://bucket/prefix. Default: the `store` setting.")
]
ConfigOption = Annotated[
    Path | None,
    Option("--config", metavar="FILE", help="Settings file. Default: $PHONE_INGEST_CONFIG, or ./phone.toml."),
]
JsonOption = Annotated[bool, Option("--json", help="Print one JSON object.")]


def settings_from(config: Path | None) -> "Settings":
    from phone_ingest.settings import load_settings

    return load_settings(config)


def store_url(store: str | None, settings: "Settings") -> str:
    from phone_ingest.errors import PhoneError

    if url := store or settings.store:
        return url
    raise PhoneError("name the store with --store, or as `store` in phone.toml")


def existing_store(store: str | None, settings: "Settings") -> "Store":
    from phone_ingest.store.store import Store

    return Store(store_url(store, settings))
