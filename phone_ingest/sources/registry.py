"""The kinds of source, and the sources that the settings ask for."""

from collections.abc import Collection

from phone_ingest.errors import PhoneError
from phone_ingest.records import BUILT
from phone_ingest.settings import Settings, validated
from phone_ingest.sources.base import Source
from phone_ingest.sources.clips import Clips
from phone_ingest.sources.donation import Donation
from phone_ingest.sources.librivox import LibriVox
from phone_ingest.sources.voxpopuli import VoxPopuli
from phone_ingest.sources.youtube import YouTube

KINDS: tuple[type[Source], ...] = (Clips, Donation, LibriVox, VoxPopuli, YouTube)


def configured_sources(settings: Settings) -> dict[str, Source]:
    """By name. A section with no `kind` is of the kind that it is named after."""
    kinds, sources = {kind.kind: kind for kind in KINDS}, {}
    for name, section in settings.sources.items():
        values = dict(section)
        if (kind := str(values.pop("kind", name))) not in kinds or name == BUILT:
            raise PhoneError(f"[sources.{name}] needs a kind, one of {', '.join(kinds)}, and a name other than {BUILT}")
        sources[name] = validated(kinds[kind], values, f"[sources.{name}]")
    return sources


def chosen_sources(settings: Settings, names: Collection[str] | None) -> dict[str, Source]:
    """All of them, where none is named."""
    sources = configured_sources(settings)
    if not sources:
        raise PhoneError("no sources are set up: `phone-ingest init` writes a phone.toml with some")
    if unknown := set(names or ()) - sources.keys():
        raise PhoneError(f"there is no source {unknown.pop()}; there are {', '.join(sources)}")
    return {name: sources[name] for name in names or sources}
