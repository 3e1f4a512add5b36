"""What dev and test are made of, and which other clips have any of it."""

from collections.abc import Iterator, Sequence, Set
from functools import cache, cached_property
from typing import NamedTuple

from phone_ingest.pipeline.judging.pseudonyms import person_id
from phone_ingest.pipeline.judging.standing import Standing
from phone_ingest.pipeline.releasing.samples import Speaker, speakers_of
from phone_ingest.pipeline.splitting.voices import alike, prints_of
from phone_ingest.records import Analysis, Clip, Held, KeptOut, Shared
from phone_ingest.speech.clustering import Prints
from phone_ingest.store.store import Store
from phone_ingest.text.sentences import Sentences

_DETAILS = {"words", "marks", "stretches", "dropped"}  # most of an analysis, and nothing to do with who speaks


class Studied(NamedTuple):
    standing: Standing
    analysis: Analysis
    prints: Prints | None


def studied(store: Store, some: Sequence[Standing]) -> Iterator[Studied]:
    by_content = {standing.recording.content or "": standing for standing in some}
    prints = dict(zip(by_content, prints_of(store, by_content), strict=True))
    for analysis in store.catalogue.analyses.stream_as(Analysis, by_content, without=_DETAILS):
        yield Studied(by_content[analysis.content], analysis, prints[analysis.content])


def people_of(store: Store, standing: Standing) -> set[str]:
    return {person_id(store, standing.recording, person) for person in standing.recording.description.people}


def may_be(store: Store, standing: Standing, speaker: Speaker) -> set[str]:
    """Someone who is listed may be any voice that has no name."""
    return {speaker.id} if speaker.person and speaker.id else people_of(store, standing)


def is_unaltered(analysis: Analysis) -> bool:
    return not (analysis.recipe.brief.protection.randomizes or analysis.recipe.brief.disguise)


def clips_in(held: Held, analysis: Analysis) -> list[Clip]:
    """Fewer than were drawn, if it has since been cut again or taken down in part."""
    spans = set(held.clips) if is_unaltered(analysis) else set()
    return [clip for clip in analysis.clips if clip.passage and clip[:2] in spans]


class HeldOut:
    def __init__(self, store: Store, held: Sequence[Held], everything: Sequence[Standing]) -> None:
        """A recording that has lost its right still counts: those who have it in their test set may keep training."""
        self._store, by_content = store, {one.content: one for one in held}
        theirs = [standing for standing in everything if standing.recording.content in by_content]
        self.works = {work for standing in theirs if (work := standing.recording.description.work)}
        self.people = set[str]()
        self._texts, voices = list[str](), list[Prints]()
        for standing, analysis, prints in studied(store, theirs):
            drawn = set(clips_in(by_content[analysis.content], analysis))
            self._texts += [clip.passage.text for clip in drawn if clip.passage]
            # If it has been cut anew, any of its voices may be the one that was drawn.
            spoken = zip(analysis.clips, speakers_of(store, standing, analysis), strict=True)
            speakers = {(clip.voice, speaker) for clip, speaker in spoken if clip in drawn or not drawn}
            self.people.update(*(may_be(store, standing, speaker) for _, speaker in speakers))
            if prints:
                own = prints.only({voice for voice, _ in speakers})
                voices.append(own[own.seconds > 0])
        self.prints = Prints.stacked(voices) if voices else None

    @cached_property
    def _sentences(self) -> Sentences:
        return Sentences(self._texts)

    def shared_by(self, found: Studied, people: Set[str] = frozenset()) -> tuple[list[KeptOut], bool]:
        """Its clips that may not be in another split, and whether a named person has a held voice in it."""
        standing, analysis, prints = found
        clips = list(zip(analysis.clips, speakers_of(self._store, standing, analysis), strict=True))
        listed, voices = self._listed(standing, people), alike(prints, self.prints)
        sounding = {speaker for clip, speaker in clips if clip.voice in voices}

        @cache
        def shared_through(speaker: Speaker) -> Shared | None:
            if standing.recording.description.work in self.works:
                return Shared.WORK
            if listed and listed & may_be(self._store, standing, speaker):
                return Shared.SPEAKER
            return Shared.VOICE if speaker in sounding else None

        kept_out = [
            KeptOut(clip.start, clip.end, shares or Shared.SENTENCE)
            for clip, speaker in clips
            if (shares := shared_through(speaker)) or (clip.passage and self._sentences.recur_in(clip.passage.text))
        ]
        return kept_out, any(speaker.person for speaker in sounding)

    def _listed(self, standing: Standing, people: Set[str]) -> set[str]:
        return {person for person in people_of(self._store, standing) if person in self.people or person in people}
