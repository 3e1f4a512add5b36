"""For one recording: which texts and recognizers apply, and what is kept of their work."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from phone_ingest.audio.pcm import Pcm
from phone_ingest.errors import PhoneError
from phone_ingest.pipeline.processing.personal_data import Transcript, search
from phone_ingest.records import Stretch, Text, TextKind
from phone_ingest.speech.cutting import Unit
from phone_ingest.speech.engine import Engine
from phone_ingest.speech.fragments import LONGEST_FRAGMENT
from phone_ingest.speech.listener import Listener
from phone_ingest.speech.pauses import FRAME
from phone_ingest.speech.timed_text import fits, with_timed_cues
from phone_ingest.store import layout
from phone_ingest.store.heard import read_heard, write_heard
from phone_ingest.store.objects import Missing, Objects
from phone_ingest.text.formats import TIMED_BY_HAND, Cue, read_transcript
from phone_ingest.text.matching import Script


@dataclass
class Listening:
    objects: Objects
    content: str
    engine: Engine
    pcm: Pcm
    threads: int
    progress: Callable[[float], None] = lambda share: None
    remarks: list[str] = field(default_factory=list)
    stretches: list[Stretch] = field(default_factory=list)

    def revise(self, units: list[Unit]) -> list[Unit]:
        transcripts, to_align = list(self._transcripts()), []
        for text, cues in transcripts:
            is_trusted = text.suffix in TIMED_BY_HAND and fits(cues, self.pcm.num_samples)
            if is_trusted and not any(unit.passage for unit in units):
                units = with_timed_cues(units, cues, self.pcm.num_samples // FRAME)
            elif text.kind is not TextKind.AUTOMATIC_CAPTIONS or self.engine.makes_transcripts:
                to_align.append((text, cues))
        if not self.engine.recognizers:
            return units

        engine, brief = self.engine, self.engine.brief
        with self._listener() as listener:
            if brief.language:
                units = listener.without_other_languages(units)
            if brief.has_notices:
                units = listener.without_notices(units)
            for text, cues in to_align:
                units = self._aligned(listener, units, text, cues)
            if engine.makes_transcripts:
                units = listener.with_machine_text(units, engine.best_recognizer)
            if brief.protection.anonymizes:
                tagger = engine.tagger(self.threads)
                units, self.stretches = search(units, transcripts, listener, engine.best_recognizer, tagger)
            return listener.with_word_times(units, LONGEST_FRAGMENT) if brief.protection.randomizes else units

    def _transcripts(self) -> Iterator[Transcript]:
        """A text that cannot be used is remarked on, and its audio stays."""
        for text in self.engine.brief.texts:
            if text.kind is TextKind.AUTOMATIC_CAPTIONS and not self.engine.hears_everything:
                continue
            try:
                data = self.objects.read(layout.original(text.content))
            except Missing:
                self.remarks.append(f"the transcript {text.origin} is no longer in the store")
                continue
            try:
                yield text, read_transcript(data, text.suffix)
            except PhoneError as error:
                self.remarks.append(f"the transcript {text.origin} was not used: {error}")

    def _aligned(self, listener: Listener, units: list[Unit], text: Text, cues: list[Cue]) -> list[Unit]:
        origin = TextKind.MACHINE if text.kind is TextKind.AUTOMATIC_CAPTIONS else text.kind
        units = listener.with_text(units, Script(cues), origin)
        if not any(unit.passage for unit in units):
            self.remarks.append(f"nothing that is said was found in the transcript {text.origin}")
        return units

    @contextmanager
    def _listener(self) -> Iterator[Listener]:
        language = self.engine.brief.spoken
        listener = Listener(self.pcm, lambda name: self.engine.recognizer(name, self.threads), language, self.progress)
        listener.heard = read_heard(self.objects, self.content, language)
        yield listener
        if listener.heard:
            write_heard(self.objects, self.content, language, listener.heard)
