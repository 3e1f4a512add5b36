"""From a steward's request to the recordings, and the spans of them, that it is about."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Self

from pydantic import Field, model_validator

from phone_ingest.errors import PhoneError
from phone_ingest.pipeline.judging.ledger import Ledger
from phone_ingest.pipeline.judging.pseudonyms import person_id, recording_id
from phone_ingest.pipeline.judging.standing import Standing
from phone_ingest.pipeline.judging.tombstones import ban
from phone_ingest.pipeline.releasing.samples import speakers_of
from phone_ingest.pipeline.stewarding.names import name_of
from phone_ingest.records import Analysis, Record
from phone_ingest.release.lineage import Lineage
from phone_ingest.store.store import Store
from phone_ingest.timeline import RATE, Span, merged, outside, samples

KINDS = ("origin", "speaker", "channel", "agreement", "key")


def seconds(text: str) -> float:
    """
    >>> seconds("1:02:03,5"), seconds("90")
    (3723.5, 90.0)
    """
    if not re.fullmatch(r"\d{1,6}(:[0-5]?\d){0,2}([.,]\d+)?", text := text.strip()):
        raise PhoneError(f"{text!r} is not a time such as 90, 1:30 or 1:02:03.5")
    return sum(float(part) * 60.0**place for place, part in enumerate(reversed(text.replace(",", ".").split(":"))))


class Request(Record):
    origin: tuple[str, ...] = ()
    speaker: tuple[str, ...] = ()
    channel: tuple[str, ...] = ()
    agreement: tuple[str, ...] = ()
    key: tuple[str, ...] = ()
    start_s: float | None = Field(None, ge=0, allow_inf_nan=False)
    end_s: float | None = Field(None, ge=0, allow_inf_nan=False)

    @property
    def names(self) -> list[tuple[str, str]]:
        return [(kind, name.strip()) for kind in KINDS for name in getattr(self, kind)]

    @property
    def has_span(self) -> bool:
        return self.start_s is not None or self.end_s is not None

    @property
    def kind(self) -> str:
        return "time span" if self.has_span else ", ".join(dict(self.names))

    @model_validator(mode="after")
    def _is_clear(self) -> Self:
        if not self.names or not all(name for _, name in self.names):
            raise ValueError("say what is to go: an origin, a speaker, a channel, an agreement or a key")
        if self.has_span and (len(self.names) > 1 or not self.origin):
            raise ValueError("a time span goes with one origin, and nothing else")
        if self.end_s is not None and self.end_s <= (self.start_s or 0):
            raise ValueError("the time span ends before it starts")
        return self


@dataclass(frozen=True)
class Target:
    standing: Standing
    spans: Sequence[Span] | None = None
    """None for all of it."""
    people: tuple[str, ...] = ()
    voices: frozenset[int] = frozenset()


@dataclass
class Finder:
    ledger: Ledger
    bans: set[str] = field(default_factory=set)
    """Gathered along the way: the names whose later work must stay out too."""

    @property
    def store(self) -> Store:
        return self.ledger.store

    def targets(self, request: Request) -> Iterator[Target]:
        """A name that matches nothing is a mistake, unless it has been taken down already."""
        for kind, name in request.names:
            found = list(getattr(self, f"_by_{kind}")(name))
            spellings = name, os.path.abspath(name)  # noqa: PTH100
            if not found and not any(self.ledger.facts.tombstones.banning(kind, spelling) for spelling in spellings):
                raise PhoneError(f"nothing in the store has the {kind} {name}")
            if found and request.has_span:
                yield _span_of(found, request)
                continue
            if kind != "origin":
                self.bans.add(ban(self.store, kind, name))
            yield from found

    def _by_origin(self, name: str) -> Iterator[Target]:
        """Also a work, a source, a folder of origins, or an id, which tells two recordings of one origin apart."""
        known, folder = name_of(name, self.ledger), os.path.join(os.path.abspath(name), "")  # noqa: PTH100, PTH118
        is_named = "$other IN (origin, work, source)" if known else "starts_with(origin, $other)"
        return map(Target, self.ledger.where(f"id = $name OR {is_named}", name=name, other=known or folder))

    def _by_channel(self, name: str) -> Iterator[Target]:
        return map(Target, self.ledger.where("channel = $name", name=name))

    def _by_agreement(self, name: str) -> Iterator[Target]:
        return map(Target, self.ledger.where("$name IN agreements", name=name))

    def _by_key(self, name: str) -> Iterator[Target]:
        spans = defaultdict(list)
        for _, recording, span in Lineage(self.store.catalogue).spans("key", [name]):
            spans[recording].append(span)
        return (Target(standing, spans[standing.recording.id]) for standing in self.ledger.standings(spans))

    def _by_speaker(self, name: str) -> Iterator[Target]:
        """By a release's `speaker_id`, or as SOURCE:PERSON."""
        may_speak = "$name IN people OR $name IN speakers OR split_part($name, '-', 1) IN speakers"
        found = self.ledger.where(may_speak, name=name.casefold())
        contents = {standing.recording.content or "" for standing in found}
        analyses = {one.content: one for one in self.store.catalogue.analyses.read(contents)}
        for standing in found:
            recording, people = standing.recording, {}
            for person in recording.description.people:
                public = person_id(self.store, recording, person)
                if name.casefold() in (public, f"{recording.source}:{person.id}".casefold()):
                    people[public] = ban(self.store, "speaker", recording.source, person.id)
            self.bans.update(people.values())
            if people or (recording.content and name.startswith(f"{recording_id(self.store, recording.content)}-")):
                analysis = analyses.get(recording.content or "")
                yield from self._speech_of({name, *people}, tuple(people.values()), standing, analysis)

    def _speech_of(
        self, ids: set[str], people: tuple[str, ...], standing: Standing, analysis: Analysis | None
    ) -> Iterator[Target]:
        clips = list(zip(analysis.clips, speakers_of(self.store, standing, analysis), strict=True)) if analysis else []
        voices = frozenset(clip.voice for clip, speaker in clips if speaker.id in ids)
        if not (voices or people):
            return
        # Only what is surely someone else's stays: a person may be any voice that has no name.
        others = [c for c, speaker in clips if speaker.id not in ids and (speaker.person if people else speaker.id)]
        kept = merged(Span(clip.start, clip.end) for clip in others)
        yield Target(standing, outside(kept, Span(0, standing.num_samples)) if kept else None, people, voices)


def _span_of(found: Sequence[Target], request: Request) -> Target:
    standing = found[-1].standing
    if any(target.standing.recording.origin != standing.recording.origin for target in found):
        raise PhoneError(f"{request.origin[0]} is several recordings: a time span needs the origin of one")
    if (start := samples(request.start_s or 0)) >= standing.num_samples:
        raise PhoneError(f"{standing.recording.origin} lasts only {standing.num_samples / RATE:.0f} s")
    # The header's length may be short of the truth, so an open end reaches past it.
    end = 2 * standing.num_samples if request.end_s is None else min(samples(request.end_s), 2 * standing.num_samples)
    return Target(standing, [Span(start, max(end, start + 1))])
