"""Searches one recording for personal data: in what is heard, and in what its transcripts say."""

from collections.abc import Sequence

from phone_ingest.privacy.detection import findings
from phone_ingest.privacy.names import Tagging
from phone_ingest.records import Finding, Personal, Stretch, Text
from phone_ingest.speech.cutting import UNSURE, Unit
from phone_ingest.speech.listener import Listener, is_made_out, without_breaths
from phone_ingest.speech.written import by_sound, by_time
from phone_ingest.text.formats import TIMED_BY_HAND, Cue
from phone_ingest.text.matching import Script
from phone_ingest.text.normalize import PLACEHOLDER

Transcript = tuple[Text, list[Cue]]


def search(
    units: Sequence[Unit], transcripts: Sequence[Transcript], listener: Listener, model: str, tagger: Tagging
) -> tuple[list[Unit], list[Stretch]]:
    """The units with their findings, which keep them from joining others, and the record of the search."""
    units = without_breaths(units)
    searched = [unit for unit in units if unit.voice != UNSURE and not unit.reason]
    heard = listener.every_word([unit.span for unit in searched], model)
    written = _written(searched, heard, transcripts)

    stretches = {}
    found = zip(findings(heard, tagger, written), findings(written, tagger), strict=True)
    for unit, said, typed, (in_said, in_typed) in zip(searched, heard, written, found, strict=True):
        doubts = set() if is_made_out(said, unit.span) else {Finding(Personal.UNHEARD, "")}
        everything = tuple(sorted(in_said | in_typed | doubts))
        stretches[unit.span] = Stretch(*unit.span, " ".join(said), " ".join(typed), everything)
    marked = [u._replace(findings=stretches[u.span].findings) if u.span in stretches else u for u in units]
    return marked, list(stretches.values())


def _written(
    units: Sequence[Unit], heard: Sequence[Sequence[str]], transcripts: Sequence[Transcript]
) -> list[list[str]]:
    """A transcript is searched even where it could not be verified: a misheard name is one such place."""
    written = [unit.passage.text.split() if unit.passage else [] for unit in units]
    for text, cues in transcripts:
        timed = cues if text.suffix in TIMED_BY_HAND else [cue for cue in cues if PLACEHOLDER in cue.words]
        for found in (by_sound(Script(cues), heard), by_time(timed, [unit.span for unit in units])):
            for words, more in zip(written, found, strict=True):
                if not set(more) <= set(words):
                    words[:] = more if set(words) <= set(more) else [*words, *more]
    return written
