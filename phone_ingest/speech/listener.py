"""All that needs a recognizer, between finding a recording's units and joining them into clips."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from statistics import fmean

from phone_ingest.audio.pcm import Pcm
from phone_ingest.models.whisper import Whisper
from phone_ingest.models.whisper_files import BASE, TINY
from phone_ingest.records import Passage, Reason, TextKind, Word
from phone_ingest.speech import alignment
from phone_ingest.speech.cutting import FOR_TRAINING, LONGEST, SECOND, UNSURE, Unit, clips_of
from phone_ingest.speech.hearing import Batch, Spoken, Transcripts, batches
from phone_ingest.speech.language import foreign_clips
from phone_ingest.speech.machine_text import is_believable
from phone_ingest.speech.notices import notices
from phone_ingest.text.matching import Script
from phone_ingest.timeline import Span

FRAGMENT, NEAR = 0.8 * SECOND, SECOND // 2


@dataclass
class Listener:
    pcm: Pcm
    model: Callable[[str], Whisper]
    language: str
    progress: Callable[[float], None]
    heard: dict[str, Transcripts] = field(default_factory=dict)
    """By model. It is kept with the recording, so that nothing is recognized twice."""

    def without_other_languages(self, units: Sequence[Unit]) -> list[Unit]:
        clips = clips_of([unit if _is_open(unit) else unit._replace(voice=UNSURE) for unit in units], FOR_TRAINING)
        foreign = foreign_clips(self.pcm, clips, self.language, self.model(TINY), partial(self.model, BASE))
        return _dropping(units, [Span(start, end) for start, end, _ in foreign], Reason.OTHER_LANGUAGE)

    def without_notices(self, units: Sequence[Unit]) -> list[Unit]:
        def hear(spans: Sequence[Span]) -> Transcripts:
            return {span: words for _, heard in self._hear(spans, BASE, share=0) for span, words in heard.items()}

        units = _without_fragments(units)
        return _dropping(units, notices([unit.span for unit in units if unit.voice != UNSURE], hear), Reason.NOTICE)

    def with_text(self, units: Sequence[Unit], script: Script, origin: TextKind) -> list[Unit]:
        units = _without_fragments(units)
        hearings = self._hear([unit.span for unit in units if _is_open(unit)], BASE)
        by_span = {found.span: found for batch, heard in hearings for found in alignment.match(batch, heard, script)}
        matches = [by_span.get(unit.span) for unit in units]
        may_join = [_may_join(unit, after, 2 * SECOND) for unit, after in zip(units, [*units[1:], None], strict=True)]

        revised: list[Unit | None] = list(units)
        for run in alignment.passages(matches, may_join, script):
            first, last, found = units[run[0]], units[run[-1]], [match for index in run if (match := matches[index])]
            speakers = set(script.speakers[found[0].place.start : found[-1].place.end])
            if last.end - first.start <= LONGEST and len(speakers) == 1:
                passage = _passage([word for match in found for word in match.words], origin, speakers.pop())
                revised[run.start : run.stop] = [
                    last._replace(start=first.start, passage=passage),
                    *[None] * (len(run) - 1),
                ]
        return list(filter(None, revised))

    def with_machine_text(self, units: Sequence[Unit], model: str) -> list[Unit]:
        units, passages = _without_fragments(units), {}
        for batch, heard in self._hear([unit.span for unit in units if _is_open(unit)], model):
            for span, words in batch.score(heard).items():
                if len(words) == len(heard[span]) and is_believable(words, span):
                    passages[span] = _passage(words, TextKind.MACHINE, None)
        return [unit._replace(passage=passages.get(unit.span, unit.passage)) for unit in units]

    def _hear(self, spans: Sequence[Span], model: str, share: float = 1) -> Iterator[tuple[Batch, Transcripts]]:
        known = self.heard.setdefault(model, {})
        for batch in batches(self.pcm, spans, self.model(model), self.language):
            if not all(span in known for span in batch.spans):
                known |= batch.transcribe()
            yield batch, {span: known[span] for span in batch.spans}
            self.progress(bisect_right(spans, batch.spans[-1]) / len(spans) * share)


def _is_open(unit: Unit) -> bool:
    return unit.voice != UNSURE and not unit.passage and not unit.reason and unit.end - unit.start <= LONGEST


def _may_join(unit: Unit, after: Unit | None, longest_pause: int) -> bool:
    return bool(
        after and _is_open(unit) and _is_open(after) and unit.voice == after.voice and unit.pause_after <= longest_pause
    )


def _without_fragments(units: Sequence[Unit]) -> list[Unit]:
    """A breath or a syllable joins its nearer neighbour: alone it has no words to be placed by."""
    merged: list[Unit] = []
    for unit, after in zip(units, [*units[1:], None], strict=False):
        if merged and _may_join(before := merged[-1], unit, NEAR) and unit.end - before.start <= LONGEST:
            leans_back = unit.pause_after >= before.pause_after or not _may_join(unit, after, NEAR)
            if before.end - before.start < FRAGMENT or (unit.end - unit.start < FRAGMENT and leans_back):
                merged[-1] = unit._replace(start=before.start)
                continue
        merged.append(unit)
    return merged


def _dropping(units: Sequence[Unit], spans: Sequence[Span], reason: Reason) -> list[Unit]:
    """`spans` are in order, and hold whole units."""
    ends = [span.end for span in spans]
    within = (
        (at := bisect_right(ends, unit.span.start)) < len(spans) and spans[at].start <= unit.span.start
        for unit in units
    )
    return [unit._replace(reason=reason) if is_within else unit for unit, is_within in zip(units, within, strict=True)]


def _passage(words: Sequence[Spoken], origin: TextKind, speaker: str | None) -> Passage:
    return Passage(
        text=" ".join(word.text for word in words),
        origin=origin,
        speaker=speaker,
        score=round(fmean(p for word in words for p in word.log_probabilities), 3),
        words=tuple(Word(word.text, word.start, word.end) for word in words),
    )
