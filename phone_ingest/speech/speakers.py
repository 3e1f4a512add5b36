"""Gives phrases their speakers, with as few voiceprints as will do.

Segmentation already says, for most gaps, that the same voice goes on. A chain of such phrases is
probed at its ends and every few seconds, and more closely only where the answer is not clear.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from phone_ingest.records import Turn
from phone_ingest.speech.activity import Phrase
from phone_ingest.speech.clustering import Prints, find_speakers
from phone_ingest.timeline import Span, samples

Embed = Callable[[Sequence[Span]], Prints]

SHORTEST_PROBE, BRIEF_PROBE, PROBE, LONGEST_PROBE = samples(0.5), samples(0.75), samples(1.25), samples(2)
PROBE_STEP = samples(0.25)  # probes come in few lengths, so that they can be batched
PROBE_SPACING = samples(6)
WELL_KNOWN_SECONDS = 5  # of probes, below which a speaker's phrases are heard in full
WELL_KNOWN_SHARE = 0.01  # of all probes: over hours, even one speaker's odd prints add up to seconds
MANY_PROBES = 20  # from which brief ones are enough to know the speakers
CLEAR_LIKENESS, CLEAR_MARGIN = 0.7, 0.35  # of a brief probe, to its speaker and over any other
TRUSTED_LINK = 0.95
CERTAIN_LINK = 0.99  # for when no voiceprint will check it
UNSEEN_CHANGE_LINK = 0.5
TURN_PAUSE = samples(0.3)
PLAIN_PAUSE = samples(0.7)  # long enough to be where a change happened
EDGE_MARGIN = 0.2  # of likeness, to a phrase's own speaker over its neighbour's
UNKNOWN = -1


@dataclass(frozen=True)
class Diarization:
    turns: list[Turn]
    """In order of their start. Turns of different voices may overlap."""
    doubts: list[Span] = field(default_factory=list)
    """Stretches that have a best guess for their speaker, but are not safe to put in a clip."""
    speakers: Prints | None = None
    """One voiceprint for each voice, where they were made."""


def without_voiceprints(phrases: Sequence[Phrase], doubts: list[Span]) -> Diarization:
    """A new voice begins wherever the speaker may have changed."""
    voices = np.cumsum([phrase.link < CERTAIN_LINK for phrase in phrases]) - 1
    return Diarization(_turns(phrases, voices.tolist()), doubts)


def with_voiceprints(phrases: Sequence[Phrase], doubts: list[Span], embed: Embed) -> Diarization:
    breaks = [index for index, phrase in enumerate(phrases) if phrase.link < TRUSTED_LINK]
    chains = [range(*pair) for pair in pairwise([*breaks, len(phrases)])]
    probed = [index for chain in chains for index in _spaced(phrases, chain)]
    if not probed:
        return without_voiceprints(phrases, doubts)

    prints, speakers = _meet_speakers([phrases[index].solo for index in probed], embed)
    voices = np.full(len(phrases), UNKNOWN)
    voices[probed] = speakers.nearest_to(prints)
    if between := _worth_a_probe_after_all(phrases, voices):
        voices[between] = speakers.nearest_to(embed([_middle(phrases[index].solo, PROBE) for index in between]))
    guessed = _inherit(phrases, voices)
    blurred = _around_unseen_changes(phrases, voices, speakers, embed)

    numbers = {voice: number for number, voice in enumerate(dict.fromkeys(voices.tolist()))}
    turns = _turns(phrases, [numbers[voice] for voice in voices.tolist()])
    return Diarization(turns, [*doubts, *guessed, *blurred], speakers[np.array(list(numbers))])


def _long_enough(phrases: Sequence[Phrase], indices: Iterable[int]) -> list[int]:
    return [index for index in indices if phrases[index].solo.length >= SHORTEST_PROBE]


def _spaced(phrases: Sequence[Phrase], chain: range) -> list[int]:
    candidates = _long_enough(phrases, chain)
    chosen = candidates[:1]
    for index in candidates[1:]:
        if index == candidates[-1] or phrases[index].span.end - phrases[chosen[-1]].span.end > PROBE_SPACING:
            chosen.append(index)
    return chosen


def _middle(span: Span, longest: int) -> Span:
    length = min(longest, span.length // PROBE_STEP * PROBE_STEP)
    start = span.start + (span.length - length) // 2
    return Span(start, start + length)


def _meet_speakers(solos: Sequence[Span], embed: Embed) -> tuple[Prints, Prints]:
    """A print for each stretch, and one for each speaker. Most stretches are plain from a brief hearing."""
    first = BRIEF_PROBE if len(solos) >= MANY_PROBES else PROBE
    prints = embed([_middle(solo, first) for solo in solos])
    speakers = find_speakers(prints)
    nearest = speakers.nearest_to(prints)
    is_well_known = speakers.seconds >= max(WELL_KNOWN_SECONDS, WELL_KNOWN_SHARE * speakers.seconds.sum())
    # Someone who is barely heard may be a known speaker's bad print, so listen for longer.
    is_barely_heard = speakers.seconds[nearest] < WELL_KNOWN_SECONDS
    best, second = speakers[is_well_known].two_best_for(prints)
    is_unclear = (best < CLEAR_LIKENESS) | (best - second < CLEAR_MARGIN)
    # A phrase that keeps coming back pools with itself, though each time it is clearly a known speaker's.
    is_refrain = ~(is_well_known[nearest] | is_barely_heard | is_unclear)
    again = [
        (row, part)
        for row in np.flatnonzero(is_barely_heard | (is_unclear & (first < PROBE))).tolist()
        if solos[row].length >= first + PROBE_STEP
        for part in (_in_full(solos[row]) if is_barely_heard[row] else [_middle(solos[row], PROBE)])
    ]
    if again:
        prints = prints.replacing([row for row, _ in again], embed([part for _, part in again]))
    return prints, find_speakers(prints[~is_refrain]) if again or is_refrain.any() else speakers


def _in_full(solo: Span) -> list[Span]:
    middle = (solo.start + solo.end) // 2
    parts = [solo] if solo.length < LONGEST_PROBE + PROBE_STEP else [Span(solo.start, middle), Span(middle, solo.end)]
    return [_middle(part, LONGEST_PROBE) for part in parts]


def _worth_a_probe_after_all(phrases: Sequence[Phrase], voices: np.ndarray) -> list[int]:
    """Skipped phrases between two voices, and in a conversation those that could be a turn of their own."""
    known, worth = np.flatnonzero(voices != UNKNOWN), []
    for index in _long_enough(phrases, np.flatnonzero(voices == UNKNOWN).tolist()):
        at, (before, phrase) = int(np.searchsorted(known, index)), phrases[index - 1 : index + 1]
        could_be_a_turn = phrase.span.start - before.span.end >= TURN_PAUSE and phrase.solo.length >= LONGEST_PROBE
        reach = 4 if could_be_a_turn else 1
        if len(set(voices[known[max(0, at - reach) : at + reach]])) > 1:
            worth.append(index)
    return worth


def _inherit(phrases: Sequence[Phrase], voices: np.ndarray) -> list[Span]:
    """Give each phrase without a probe a neighbour's voice. Returns those for which it is a guess."""
    family = np.cumsum([0, *(not _goes_on(before, after) for before, after in pairwise(phrases))])
    known, guessed = np.flatnonzero(voices != UNKNOWN), []
    for index in np.flatnonzero(voices == UNKNOWN).tolist():
        phrase, at = phrases[index], int(np.searchsorted(known, index))
        *_, nearest = min(
            (
                family[other] != family[index],
                phrases[other].lane != phrase.lane,
                max(phrases[other].span.start - phrase.span.end, phrase.span.start - phrases[other].span.end),
                other,
            )
            for other in known[max(0, at - 4) : at + 4].tolist()
        )
        voices[index] = voices[nearest]
        if len({voices[other] for other in known[max(0, at - 1) : at + 1] if family[other] == family[index]}) != 1:
            guessed.append(phrase.span)
    return guessed


def _goes_on(before: Phrase, after: Phrase) -> bool:
    unbroken = before.span.end == after.span.start and (before.lane == after.lane or before.is_torn or after.is_torn)
    return unbroken or after.link >= TRUSTED_LINK


def _around_unseen_changes(phrases: Sequence[Phrase], voices: np.ndarray, speakers: Prints, embed: Embed) -> list[Span]:
    """Where voiceprints find a change that segmentation missed, it may lie inside either phrase."""
    edges = []  # a probe, the phrase whose edge it is, and the neighbour on that side
    for index, (before, after) in enumerate(pairwise(phrases)):
        unseen = after.link >= UNSEEN_CHANGE_LINK and after.span.start - before.span.end < PLAIN_PAUSE
        if unseen and voices[index] != voices[index + 1]:
            if before.solo.length >= BRIEF_PROBE:
                edges.append((Span(before.solo.end - BRIEF_PROBE, before.solo.end), index, index + 1))
            if after.solo.length >= BRIEF_PROBE:
                edges.append((Span(after.solo.start, after.solo.start + BRIEF_PROBE), index + 1, index))
    if not edges:
        return []
    likeness = embed([probe for probe, _, _ in edges]).likeness(speakers)
    return [
        Span(
            max(phrases[own].span.start, probe.start - BRIEF_PROBE), min(phrases[own].span.end, probe.end + BRIEF_PROBE)
        )
        for (probe, own, other), row in zip(edges, likeness, strict=True)
        if row[voices[own]] - row[voices[other]] < EDGE_MARGIN
    ]


def _turns(phrases: Sequence[Phrase], voices: Sequence[int]) -> list[Turn]:
    turns: list[Turn] = []
    latest: dict[int, int] = {}
    for phrase, voice in zip(phrases, voices, strict=True):
        if voice in latest and (turn := turns[latest[voice]]).end >= phrase.span.start:
            turns[latest[voice]] = turn._replace(end=max(turn.end, phrase.span.end))
        else:
            latest[voice] = len(turns)
            turns.append(Turn(*phrase.span, voice))
    return turns
