"""Gives phrases their speakers, with as few voiceprints as will do.

Segmentation already says, for most gaps, that the same voice goes on. A chain of such phrases is
probed at its ends and every few seconds, and more closely only where the probes disagree.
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

PROBE, EDGE_PROBE, SHORTEST_PROBE = samples(1.25), samples(0.75), samples(0.5)
PROBE_STEP = samples(0.25)  # probes come in few lengths, so that they can be batched
PROBE_SPACING = samples(6)
TRUSTED_LINK = 0.95
CERTAIN_LINK = 0.99  # for when no voiceprint will check it
UNSEEN_CHANGE_LINK = 0.5
EDGE_MARGIN = 0.25  # of likeness, to a phrase's own speaker over its neighbour's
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


def with_voiceprints(phrases: Sequence[Phrase], embed: Embed) -> Diarization:
    breaks = [index for index, phrase in enumerate(phrases) if phrase.link < TRUSTED_LINK]
    chains = [range(*pair) for pair in pairwise([*breaks, len(phrases)])]
    probed = [index for chain in chains for index in _spaced(phrases, chain)]
    if not probed:
        return without_voiceprints(phrases, [])

    prints = embed([_probe(phrases[index]) for index in probed])
    speakers = find_speakers(prints)
    voices = np.full(len(phrases), UNKNOWN)
    voices[probed] = speakers.nearest_to(prints)
    if between := [index for chain in chains for index in _between_voices(phrases, chain, voices)]:
        voices[between] = speakers.nearest_to(embed([_probe(phrases[index]) for index in between]))

    guessed = _inherit(phrases, chains, voices)
    blurred = _around_unseen_changes(phrases, voices, speakers, embed)
    doubts = [phrases[index].span for index in sorted({*guessed, *blurred})]
    heard = np.array(list(dict.fromkeys(voices.tolist())))
    numbers = {voice: number for number, voice in enumerate(heard.tolist())}
    return Diarization(_turns(phrases, [numbers[voice] for voice in voices.tolist()]), doubts, speakers[heard])


def _probe(phrase: Phrase) -> Span:
    length = min(PROBE, phrase.solo.length // PROBE_STEP * PROBE_STEP)
    start = phrase.solo.start + (phrase.solo.length - length) // 2
    return Span(start, start + length)


def _long_enough(phrases: Sequence[Phrase], indices: Iterable[int]) -> list[int]:
    return [index for index in indices if phrases[index].solo.length >= SHORTEST_PROBE]


def _spaced(phrases: Sequence[Phrase], chain: range) -> list[int]:
    candidates = _long_enough(phrases, chain)
    chosen = candidates[:1]
    for index in candidates[1:]:
        if index == candidates[-1] or phrases[index].span.end - phrases[chosen[-1]].span.end > PROBE_SPACING:
            chosen.append(index)
    return chosen


def _between_voices(phrases: Sequence[Phrase], chain: range, voices: np.ndarray) -> list[int]:
    known = (index for index in chain if voices[index] != UNKNOWN)
    gaps = (range(left + 1, right) for left, right in pairwise(known) if voices[left] != voices[right])
    return [index for gap in gaps for index in _long_enough(phrases, gap)]


def _inherit(phrases: Sequence[Phrase], chains: list[range], voices: np.ndarray) -> list[int]:
    """Give each phrase without a probe a neighbour's voice. Returns those for which it is a guess."""
    chain_of = np.repeat(np.arange(len(chains)), [len(chain) for chain in chains])
    known, guessed = np.flatnonzero(voices != UNKNOWN), []
    for index in np.flatnonzero(voices == UNKNOWN).tolist():
        phrase, at = phrases[index], int(np.searchsorted(known, index))
        *_, nearest = min(
            (
                chain_of[other] != chain_of[index],
                phrases[other].lane != phrase.lane,
                max(phrases[other].span.start - phrase.span.end, phrase.span.start - phrases[other].span.end),
                other,
            )
            for other in known[max(0, at - 4) : at + 4].tolist()
        )
        voices[index] = voices[nearest]
        linked = {voices[other] for other in known[max(0, at - 1) : at + 1] if chain_of[other] == chain_of[index]}
        if len(linked) != 1:
            guessed.append(index)
    return guessed


def _around_unseen_changes(phrases: Sequence[Phrase], voices: np.ndarray, speakers: Prints, embed: Embed) -> list[int]:
    """Where voiceprints find a change that segmentation missed, it may lie inside either phrase."""
    edges = []
    for index, (before, after) in enumerate(pairwise(phrases)):
        if voices[index] != voices[index + 1] and after.link >= UNSEEN_CHANGE_LINK:
            if before.solo.length >= EDGE_PROBE:
                edges.append((index, index + 1, Span(before.solo.end - EDGE_PROBE, before.solo.end)))
            if after.solo.length >= EDGE_PROBE:
                edges.append((index + 1, index, Span(after.solo.start, after.solo.start + EDGE_PROBE)))
    if not edges:
        return []
    likeness = embed([span for *_, span in edges]).likeness(speakers)
    return [
        own
        for (own, other, _), row in zip(edges, likeness, strict=True)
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
