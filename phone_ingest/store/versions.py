"""The format of stores and manifests that this release reads and writes."""

import json
from contextlib import suppress

from phone_ingest.errors import PhoneError

FORMAT = 1


def check_format(name: str, document: bytes | None) -> None:
    """Of a store's marker or a manifest. One that is damaged is for its reader to report."""
    if (found := field_of(document, "format")) not in (None, FORMAT):
        raise PhoneError(f"{name} has format {found}, and this program reads format {FORMAT}: upgrade phone-ingest")


def field_of(document: bytes | None, name: str) -> object:
    with suppress(ValueError, AttributeError):
        return json.loads(document or "{}").get(name)
    return None
