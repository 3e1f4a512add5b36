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
from phone_ingest.speech.cutting import FOR_TRAINING, LONGEST, PADDING, SECOND, UNSURE, Unit, clips_of
from phone_ingest.speech.hearing import Batch, Spoken, Transcripts, batches
from phone_ingest.speech.language import foreign_clips
from phone_ingest.speech.machine_text import is_believable, is_invented
from phone_ingest.speech.notices import notices
from phone_ingest.speech.pauses import FRAME
from phone_ingest.text.matching import Script
from phone_ingest.text.normalize import sound_of
from phone_ingest.timeline import RATE, Span

BREATH, NEAR = 0.8 * SECOND, SECOND // 2
LEAST_LETTERS_A_SECOND = 5  # under half of an ordinary pace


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
        hear = partial(self._words, model=BASE, kept_as=BASE, share=0)
        units = without_breaths(units)
        return _dropping(units, notices([unit.span for unit in units if unit.voice != UNSURE], hear), Reason.NOTICE)

    def with_text(self, units: Sequence[Unit], script: Script, origin: TextKind) -> list[Unit]:
        units = without_breaths(units)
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
        units, passages = without_breaths(units), {}
        for batch, heard in self._hear([unit.span for unit in units if _is_open(unit)], model):
            for span, words in batch.score(heard).items():
                if len(words) == len(heard[span]) and is_believable(words, span):
                    passages[span] = _passage(words, TextKind.MACHINE, None)
        return [unit._replace(passage=passages.get(unit.span, unit.passage)) for unit in units]

    def with_word_times(self, units: Sequence[Unit], longer_than: int) -> list[Unit]:
        """For the trusted transcripts of long units, which come with none."""
        texts = {
            unit.span: unit.passage.text.split()
            for unit in units
            if unit.passage and not unit.passage.words and unit.end - unit.start > longer_than
        }
        timed = {}
        for batch in batches(self.pcm, list(texts), self.model(BASE), self.language) if texts else ():
            for span, words in batch.score(texts).items():
                if len(words) == len(texts[span]):
                    timed[span] = {"words": tuple(Word(word.text, word.start, word.end) for word in words)}
        return [u._replace(passage=u.passage and u.passage.model_copy(update=timed.get(u.span))) for u in units]

    def every_word(self, spans: Sequence[Span], model: str) -> list[list[str]]:
        """Whisper sometimes skips a sentence, and seldom the same one in other company."""
        fitting = [span for span in spans if span.length <= LONGEST * FRAME]
        heard = self._words(fitting, model, model)
        skipped = [span for span in fitting if not is_made_out(heard[span], span)]
        again = self._words(skipped, model, f"{model}, again", share=0)
        return [_together(heard.get(span, []), again.get(span, [])) for span in spans]

    def _words(self, spans: Sequence[Span], model: str, kept_as: str, share: float = 1) -> Transcripts:
        known = self.heard.setdefault(kept_as, {})
        missing = [span for span in spans if span not in known]
        for batch in batches(self.pcm, missing, self.model(model), self.language) if missing else ():
            known |= batch.transcribe()
            self.progress(bisect_right(missing, batch.spans[-1]) / len(missing) * share)
        return {span: known[span] for span in spans}

    def _hear(self, spans: Sequence[Span], model: str) -> Iterator[tuple[Batch, Transcripts]]:
        known = self.heard.setdefault(model, {})
        for batch in batches(self.pcm, spans, self.model(model), self.language):
            if not all(span in known for span in batch.spans):
                known |= batch.transcribe()
            yield batch, {span: known[span] for span in batch.spans}
            self.progress(bisect_right(spans, batch.spans[-1]) / len(spans))


def is_made_out(words: Sequence[str], span: Span) -> bool:
    """Whether these can be all the words in it. Each counts once, since Whisper may also get stuck on one."""
    seconds = (span.length - 2 * PADDING * FRAME) / RATE
    letters = sum(len(sound_of(word)) for word in set(words))
    return letters > LEAST_LETTERS_A_SECOND * max(0, seconds) and not is_invented(" ".join(words))


def _together(first: list[str], second: list[str]) -> list[str]:
    return second if set(first) <= set(second) else first + second


def _is_open(unit: Unit) -> bool:
    return unit.voice != UNSURE and not unit.passage and not unit.reason and unit.end - unit.start <= LONGEST


def _may_join(unit: Unit, after: Unit | None, longest_pause: int) -> bool:
    return bool(
        after and _is_open(unit) and _is_open(after) and unit.voice == after.voice and unit.pause_after <= longest_pause
    )


def without_breaths(units: Sequence[Unit]) -> list[Unit]:
    """A breath or a syllable joins its nearer neighbour: alone it has no words to be placed by."""
    merged: list[Unit] = []
    for unit, after in zip(units, [*units[1:], None], strict=False):
        if merged and _may_join(before := merged[-1], unit, NEAR) and unit.end - before.start <= LONGEST:
            leans_back = unit.pause_after >= before.pause_after or not _may_join(unit, after, NEAR)
            if before.end - before.start < BREATH or (unit.end - unit.start < BREATH and leans_back):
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
