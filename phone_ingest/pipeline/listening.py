"""For one recording: which texts and recognizers apply, and what is kept of their work."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from phone_ingest.audio.pcm import Pcm
from phone_ingest.errors import PhoneError
from phone_ingest.records import Text, TextKind
from phone_ingest.speech.cutting import Unit
from phone_ingest.speech.engine import Engine
from phone_ingest.speech.listener import Listener
from phone_ingest.speech.pauses import FRAME
from phone_ingest.speech.timed_text import fits, with_timed_cues
from phone_ingest.store import layout
from phone_ingest.store.objects import Missing, Objects
from phone_ingest.text.formats import TIMED_BY_HAND, Cue, read_transcript
from phone_ingest.text.matching import Script
from phone_ingest.timeline import Span


@dataclass
class Listening:
    objects: Objects
    content: str
    engine: Engine
    pcm: Pcm
    threads: int
    progress: Callable[[float], None] = lambda share: None
    remarks: list[str] = field(default_factory=list)

    def revise(self, units: list[Unit]) -> list[Unit]:
        """A text that cannot be used is remarked on, and its audio stays."""
        brief, to_align = self.engine.brief, []
        for text in brief.texts:
            if text.kind is TextKind.AUTOMATIC_CAPTIONS and not self.engine.makes_transcripts:
                continue
            data = self.objects.read(layout.original(text.content))
            try:
                cues = read_transcript(data, text.suffix)
                if (
                    text.suffix in TIMED_BY_HAND
                    and fits(cues, self.pcm.num_samples)
                    and not any(u.passage for u in units)
                ):
                    units = with_timed_cues(units, cues, self.pcm.num_samples // FRAME)
                else:
                    to_align.append((text, cues))
            except PhoneError as error:
                self.remarks.append(f"the transcript {text.origin} was not used: {error}")
        return self._with_recognizers(units, to_align) if self.engine.recognizers else units

    def _with_recognizers(self, units: list[Unit], to_align: list[tuple[Text, list[Cue]]]) -> list[Unit]:
        brief, settings, key = (
            self.engine.brief,
            self.engine.settings,
            layout.heard(self.content, self.engine.brief.spoken),
        )
        listener = Listener(
            self.pcm, lambda name: self.engine.recognizer(name, self.threads), brief.spoken, self.progress
        )
        if to_align or brief.has_notices or self.engine.makes_transcripts:
            with suppress(Missing):
                stored = json.loads(self.objects.read(key))
                listener.heard = {
                    model: {Span(*span): words for span, words in heard} for model, heard in stored.items()
                }
        if brief.language:
            units = listener.without_other_languages(units)
        if brief.has_notices:
            units = listener.without_notices(units)
        for text, cues in to_align:
            before = sum(bool(unit.passage) for unit in units)
            origin = TextKind.MACHINE if text.kind is TextKind.AUTOMATIC_CAPTIONS else text.kind
            units = listener.with_text(units, Script(cues), origin)
            if not before and not any(unit.passage for unit in units):
                self.remarks.append(f"nothing that is said was found in the transcript {text.origin}")
        if self.engine.makes_transcripts:
            units = listener.with_machine_text(units, settings.machine_model)
        if listener.heard:
            self.objects.write(
                key, json.dumps({model: list(heard.items()) for model, heard in listener.heard.items()}).encode()
            )
        return units
