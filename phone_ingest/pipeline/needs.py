"""Which originals need analysing, and how they divide into batches. It takes no model to say."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

from phone_ingest.pipeline.standing import Standing, standings
from phone_ingest.pipeline.status import HOUR
from phone_ingest.records import Brief, Record, Recording, Text, TextKind, Voiceprints
from phone_ingest.settings import Settings
from phone_ingest.sources.youtube_info import video_id_in
from phone_ingest.store import layout
from phone_ingest.store.store import Store
from phone_ingest.text.formats import TIMED_BY_HAND


class Batch(NamedTuple):
    """The originals whose checksums lie between two, both included.

    It names no recording, so its worker goes by the rights and takedowns of the hour in which it runs.
    """

    first: str = ""
    last: str = "g"

    def __str__(self) -> str:
        return f"{self.first}..{self.last}"

    @classmethod
    def named(cls, name: str) -> Self:
        return cls(*name.split(".."))

    def has(self, recording: Recording) -> bool:
        return recording.content is not None and self.first <= recording.content <= self.last


class Redo(Record):
    """The recordings to analyse again, where today's settings and models are not those that cut them."""

    sources: frozenset[str] = frozenset()
    ids: frozenset[str] = frozenset()
    """As a harvest takes them, or origins or works."""

    def has(self, recording: Recording) -> bool:
        file, work = recording.origin.rpartition("/")[2], recording.description.work or ""
        ids = {*recording.names, file, file.rpartition(".")[0], work.partition(":")[2], video_id_in(recording.origin)}
        return recording.source in (self.sources or {recording.source}) and not (self.ids and self.ids.isdisjoint(ids))


class Need(NamedTuple):
    standing: Standing
    brief: Brief
    is_redo: bool
    """It was asked for, and may turn out to be up to date."""


EVERYTHING = Batch()


def needs(store: Store, has_voiceprint_model: bool, batch: Batch = EVERYTHING, redo: Redo | None = None) -> list[Need]:
    everything, found = standings(store), []
    books = {work.id: work.text for work in store.catalogue.works.read()}
    texts_of_copies = defaultdict[str, list[Text]](list)
    for copy in everything:
        # Under other rights, a copy's text might not be ours to publish.
        if copy.copy_of and not copy.is_replaced and copy.recording.rights == copy.copy_of.rights:
            texts_of_copies[copy.copy_of.id] += copy.recording.texts
    chosen = [standing for standing in everything if batch.has(standing.recording)]
    store.objects.delete(_forbidden_voiceprints(chosen))
    frozen = {held.content for held in draw.held} if (draw := store.catalogue.draw()).is_frozen else set()
    for standing in (standing for standing in chosen if standing.is_wanted):
        if standing.recording.content in frozen and not _is_against_its_terms(standing):
            continue
        recording = standing.recording
        texts = [*(recording.texts or texts_of_copies[recording.id][:1]), books.get(recording.description.work or "")]
        is_outdated = _is_outdated(standing, brief := _brief(standing, texts), has_voiceprint_model)
        if is_outdated or (redo and redo.has(recording)):
            found.append(Need(standing, brief, is_redo=not is_outdated))
    return found


def hours_of(needed: Sequence[Need]) -> float:
    return sum(need.standing.num_samples for need in needed) / HOUR


def batches(needed: Sequence[Need], settings: Settings, most: int) -> list[Batch]:
    """Of about `batch_hours` each, or larger where there would be more than `most`."""
    lengths = {need.standing.recording.content or "": max(1, need.standing.num_samples) for need in needed}
    total, filled, shares = sum(lengths.values()), 0, defaultdict(list)
    count = min(most, math.ceil(total / HOUR / settings.batch_hours))
    for content, length in sorted(lengths.items()):
        shares[(filled + length // 2) * count // total].append(content)
        filled += length
    return [Batch(share[0], share[-1]) for share in shares.values()]


def _brief(standing: Standing, offered: Sequence[Text | None]) -> Brief:
    about, ruling = standing.recording.description, standing.ruling
    # Only Italian can be normalized. The surest kind of text goes first, and the next gets what is left.
    texts = list(filter(None, offered)) if about.language in ("it", None) else []
    texts.sort(key=lambda text: (text.kind is TextKind.AUTOMATIC_CAPTIONS, text.suffix not in TIMED_BY_HAND))
    return Brief(
        # Speech in another language could not be searched, so it is left out.
        language=about.language or ("it" if ruling.protection.anonymizes else None),
        texts=tuple(texts),
        by_channel=about.has_speaker_channels,
        has_notices=about.has_notices,
        protection=ruling.protection,
        disguise=ruling.disguise,
    )


def _is_outdated(standing: Standing, brief: Brief, has_voiceprint_model: bool) -> bool:
    """New settings apply to new audio only. A failure, a model that has arrived and new facts apply to all."""
    outcome, allows_voiceprints = standing.outcome, standing.ruling.allows_voiceprints
    if outcome is None or outcome.has_failed or outcome.recipe.brief != brief:
        return True
    if outcome.recipe.voiceprints is Voiceprints.UNAVAILABLE:
        return has_voiceprint_model and allows_voiceprints
    return _is_against_its_terms(standing)


def _is_against_its_terms(standing: Standing) -> bool:
    """As it is cut now. Nothing less is a reason to cut a frozen test set again."""
    recipe, ruling = standing.outcome and standing.outcome.recipe, standing.ruling
    if not recipe or not ruling.is_met_by(recipe.brief.protection, recipe.brief.disguise):
        return True
    return recipe.voiceprints is Voiceprints.USED and not ruling.allows_voiceprints


def _forbidden_voiceprints(everything: Sequence[Standing]) -> Iterator[str]:
    for standing in everything:
        # With no outcome, a run that was stopped may still have made some.
        has_none = standing.outcome and standing.outcome.recipe.voiceprints is Voiceprints.FORBIDDEN
        if standing.recording.content and not standing.ruling.allows_voiceprints and not has_none:
            yield layout.voiceprints(standing.recording.content)
