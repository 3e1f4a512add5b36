"""The only place where private records become public metadata."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from phone_ingest.pipeline.standing import Standing
from phone_ingest.records import Analysis, Clip, Description, Member, Passage, Person, Voiceprints
from phone_ingest.release.packing import Piece
from phone_ingest.release.schema import Sample, TimedWord
from phone_ingest.store.store import Store
from phone_ingest.text.normalize import normalize
from phone_ingest.timeline import RATE, Span

MAIN_VOICE = 0.8  # of the speech, in a recording said to have one speaker
AGE_BANDS = ((0, "0-12"), (13, "13-17"), (18, "18-29"), (30, "30-44"), (45, "45-59"), (60, "60+"))


def pieces_of(store: Store, group: Sequence[Standing]) -> list[Piece]:
    by_content = {standing.recording.content or "": standing for standing in group}
    analyses = store.catalogue.analyses.read(by_content)
    return [piece for analysis in analyses for piece in _pieces(store, by_content[analysis.content], analysis)]


def people_by_voice(standing: Standing, analysis: Analysis) -> dict[int, Person]:
    """A voice is somebody's only where a steward, a transcript, a channel, or there being no one else, says so."""
    description, voices = standing.recording.description, {clip.voice for clip in analysis.clips}
    people = {person.id: person for person in description.people}
    found: dict[int, Person] = {}
    if analysis.voices_are_channels:
        channels = [person.channel for person in people.values()]
        found = {p.channel: p for p in people.values() if p.channel is not None and channels.count(p.channel) == 1}
    elif len(people) == 1:
        found = dict.fromkeys(_voices_of_the_only_person(description, analysis), description.people[0])
    for voice, speakers in _transcribed_speakers(analysis).items():
        ((speaker, length),) = speakers.most_common(1)
        if length >= MAIN_VOICE * speakers.total() and (person := _person_called(speaker, description)):
            found[voice] = person
    return found | {voice: people[name] for voice in voices if (name := standing.named_voices.get(voice)) in people}


def _transcribed_speakers(analysis: Analysis) -> dict[int, Counter[str]]:
    by_voice = defaultdict[int, Counter[str]](Counter)
    for clip in analysis.clips:
        if clip.passage and clip.passage.speaker:
            by_voice[clip.voice][clip.passage.speaker] += clip.end - clip.start
    return by_voice


def _person_called(speaker: str, description: Description) -> Person | None:
    """CLIPS's ids end in the label that its transcripts use."""
    label = speaker.casefold()
    named = [p for p in description.people if p.id.casefold() == label or p.id.casefold().endswith(f"-{label}")]
    return named[0] if len(named) == 1 else None


def _voices_of_the_only_person(description: Description, analysis: Analysis) -> list[int]:
    spoken, person = Counter[int](), description.people[0]
    for start, end, voice in analysis.turns:
        spoken[voice] += end - start
    has_voiceprints = analysis.recipe.voiceprints is Voiceprints.USED
    # A reader who acts the characters has several voices, and a bare id says nothing false of any.
    if description.is_solo and (not has_voiceprints or person == Person(id=person.id)):
        return list(spoken)
    least = spoken.total() * (MAIN_VOICE if description.is_solo else 1)
    return [voice for voice, length in spoken.items() if has_voiceprints and length >= least]


def _pieces(store: Store, standing: Standing, analysis: Analysis) -> Iterator[Piece]:
    recording, ruling, edition = standing.recording, standing.ruling, standing.edition
    assert ruling.pool
    assert analysis.bundle
    people, description = people_by_voice(standing, analysis), recording.description
    voices_are_told_apart = analysis.recipe.voiceprints is Voiceprints.USED or analysis.voices_are_channels
    speakers = _transcribed_speakers(analysis)
    for clip in analysis.clips:
        if Span(clip.start, clip.end) in standing.echoes:
            continue
        person, key = people.get(clip.voice), store.pseudonym("clip", analysis.content, clip.start, clip.end)
        voice_id = store.pseudonym("voice", analysis.content, clip.voice) if voices_are_told_apart else None
        speaker = clip.passage.speaker if clip.passage else None
        if speaker and (len(speakers[clip.voice]) > 1 or not voice_id):
            # The transcript tells people apart where voiceprints do not.
            person, voice_id = _person_called(speaker, description), store.pseudonym("tier", analysis.content, speaker)
        sample = Sample(
            key=key,
            pool=ruling.pool,
            num_samples=clip.end - clip.start,
            recording_id=store.pseudonym("recording", analysis.content),
            speaker_id=store.pseudonym("speaker", recording.source, person.id) if person else voice_id,
            sex=person.sex if person else None,
            age_band=_age_band(person.age) if person and person.age is not None else None,
            region=(person.region if person else None) or description.region,
            city=description.city,
            source=recording.kind,
            style=description.style,
            language=description.language,
            license=ruling.license,
            protection=ruling.protection,
            **clip.quality._asdict(),
            **(_text_of(clip, clip.passage) if clip.passage else {}),
        )
        member = Member(key, recording.id, edition, ruling.pool, ruling.license, clip.start, clip.end)
        yield Piece(sample, member, analysis.bundle, clip.offset, clip.size)


def _text_of(clip: Clip, passage: Passage) -> dict[str, Any]:
    normalized = normalize(passage.text)
    return {
        "subset": "transcribed",
        "text_origin": passage.origin,
        "text": passage.text,
        "normalized": normalized,
        "text_score": passage.score,
        "words_per_second": round(len(normalized.split()) * RATE / (clip.end - clip.start), 2),
        "words": [
            TimedWord(text=w.text, start_s=(w.start - clip.start) / RATE, end_s=(w.end - clip.start) / RATE)
            for w in passage.words
        ],
    }


def _age_band(age: int) -> str:
    return [band for youngest, band in AGE_BANDS if youngest <= age][-1]
