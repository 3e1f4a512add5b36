"""The only place where private records become public metadata."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set
from functools import cache
from typing import Any, NamedTuple

from phone_ingest.pipeline.judging.pseudonyms import person_id, recording_id
from phone_ingest.pipeline.judging.standing import Standing
from phone_ingest.records import Analysis, Clip, Description, Member, Passage, Person, Voiceprints
from phone_ingest.release.packing import Flac, Piece
from phone_ingest.release.schema import Sample, TimedWord
from phone_ingest.store.store import Store
from phone_ingest.text.normalize import normalize
from phone_ingest.text.phonemes import sampa
from phone_ingest.timeline import RATE, Span, overlaps

MAIN_VOICE = 0.8  # of the speech, in a recording said to have one speaker
AGE_BANDS = ((0, "0-12"), (13, "13-17"), (18, "18-29"), (30, "30-44"), (45, "45-59"), (60, "60+"))


class Speaker(NamedTuple):
    id: str | None
    person: Person | None


def pieces_of(store: Store, group: Sequence[Standing], present: Mapping[str, Set[Span]]) -> Iterator[Piece]:
    """The clips that may be released, less those of each edition that already are."""
    by_content = {standing.recording.content or "": standing for standing in group}
    for analysis in store.catalogue.analyses.stream_as(Analysis, by_content, without={"marks", "stretches", "dropped"}):
        standing = by_content[analysis.content]
        left_out, barred = standing.withheld.keys() | present.get(standing.edition, set()), standing.barred
        for clip, speaker in zip(analysis.clips, speakers_of(store, standing, analysis), strict=True):
            if Span(clip.start, clip.end) not in left_out and not overlaps(barred, clip.start, clip.end):
                yield _piece(store, standing, analysis, clip, speaker)


def speakers_of(store: Store, standing: Standing, analysis: Analysis) -> Iterator[Speaker]:
    """For each clip. Someone known only within the recording has an id that begins with the recording's."""
    people, description = people_by_voice(standing, analysis), standing.recording.description
    voices_are_told_apart = analysis.recipe.voiceprints is Voiceprints.USED or analysis.voices_are_channels
    tiers, prefix = _transcribed_speakers(analysis), recording_id(store, analysis.content)

    @cache
    def speaker(voice: int, tier: str | None) -> Speaker:
        person, label = people.get(voice), ("voice", str(voice)) if voices_are_told_apart else None
        if tier and (len(tiers[voice]) > 1 or not label):
            # The transcript tells people apart where voiceprints do not.
            person, label = _person_called(tier, description), ("tier", tier)
        if person:
            return Speaker(person_id(store, standing.recording, person), person)
        return Speaker(label and f"{prefix}-{store.pseudonym(*label, analysis.content)[:8]}", None)

    return (speaker(clip.voice, clip.passage.speaker if clip.passage else None) for clip in analysis.clips)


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


def _piece(store: Store, standing: Standing, analysis: Analysis, clip: Clip, speaker: Speaker) -> Piece:
    recording, ruling, brief = standing.recording, standing.ruling, analysis.recipe.brief
    assert ruling.pool
    assert analysis.bundle
    sample = Sample(
        # Changed audio has a key of its own, so that holders of the unchanged clip are told to remove it.
        key=store.pseudonym("clip", analysis.content, clip.start, clip.end, brief.disguise),
        pool=ruling.pool,
        split=standing.split,
        num_samples=clip.num_samples,
        recording_id=recording_id(store, analysis.content),
        speaker_id=speaker.id,
        **traits_of(recording.description, speaker.person),
        city=recording.description.city,
        source=recording.kind,
        language=recording.description.language,
        license=ruling.license,
        protection=brief.protection,
        disguised=brief.disguise,
        **clip.quality._asdict(),
        **(_text_of(clip, clip.passage, recording.description.language) if clip.passage else {}),
    )
    terms = ruling.pool, ruling.license, brief.protection, brief.disguise
    member = Member(sample.key, recording.id, standing.edition, *terms, clip.start, clip.end, clip.num_samples)
    return Piece(sample, (member,), (Flac(analysis.bundle, clip.offset, clip.size),))


def traits_of(description: Description, person: Person | None) -> dict[str, Any]:
    return {
        "style": description.style,
        "sex": person.sex if person else None,
        "age_band": _age_band(person.age) if person and person.age is not None else None,
        "region": (person.region if person else None) or description.region,
    }


def _text_of(clip: Clip, passage: Passage, language: str | None) -> dict[str, Any]:
    normalized = normalize(passage.text)

    def seconds(sample: int) -> float:
        return (
            (min(max(sample, clip.start), clip.end) - clip.start) * clip.num_samples // (clip.end - clip.start) / RATE
        )

    return {
        "subset": "transcribed",
        "text_origin": passage.origin,
        "text": passage.text,
        "normalized": normalized,
        "sampa": sampa(normalized) if language in (None, "it") else None,
        "text_score": passage.score,
        "words_per_second": round(len(normalized.split()) * RATE / clip.num_samples, 2),
        "words": [TimedWord(text=w.text, start_s=seconds(w.start), end_s=seconds(w.end)) for w in passage.words],
    }


def _age_band(age: int) -> str:
    return [band for youngest, band in AGE_BANDS if youngest <= age][-1]
