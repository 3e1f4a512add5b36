"""Gives units their words from a text, and keeps only those that the audio bears out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rapidfuzz.distance import Levenshtein

from phone_ingest.speech.hearing import Batch, Spoken, Transcripts
from phone_ingest.text.matching import Script
from phone_ingest.text.normalize import is_unsure, sound_of
from phone_ingest.timeline import Span

EXTRA_LETTERS = 5  # heard in a row and not in the text: a word that the text lacks
EXTRA_AT_EDGE = 3
MISHEARD = 0.5  # of a word's letters
SURE = -1.5
UNLIKELY = -6.0  # these two are a word's log probability


@dataclass(frozen=True)
class Match:
    """A unit, the words that the text has for it, and what the audio says to them."""

    span: Span
    place: Span
    words: list[Spoken]
    is_borne_out: bool
    starts_cleanly: bool
    ends_cleanly: bool


def match(batch: Batch, heard: Transcripts, script: Script) -> Iterator[Match]:
    sounds = {span: "".join(map(sound_of, heard[span])) for span in batch.spans}
    places = dict(zip(sounds, script.locate(list(sounds.values())), strict=True))
    # Where the text has nothing, what was heard stands in, so that the rest is scored in its true context.
    timed = batch.score({span: script.words[slice(*place)] if place else heard[span] for span, place in places.items()})
    own = batch.score(heard)
    for span, place in places.items():
        if place and len(timed[span]) == place.length:
            yield _judged(span, place, timed[span], own[span], script)


def _judged(span: Span, place: Span, words: list[Spoken], heard: list[Spoken], script: Script) -> Match:
    sounds = [script.sound(at, at + 1) for at in range(*place)]
    missed, extra, contradicted = _differences(sounds, heard)
    misheard = [count >= MISHEARD * len(letters) for count, letters in zip(missed, sounds, strict=True)]

    def is_wrong(at: int) -> bool:
        # Whisper finds any rare word unlikely, and mishears many a plain one. A wrong word is both.
        is_plain = len(sounds[at]) > 3 and not words[at].text[0].isupper()
        return (misheard[at] or (is_plain and at in contradicted)) and sum(words[at].log_probabilities) < UNLIKELY

    def follows_a_lost_word(at: int) -> bool:
        is_abrupt = at > 0 and extra[at] >= EXTRA_AT_EDGE and words[at].log_probabilities[0] < UNLIKELY
        return is_abrupt or extra[at] + extra[at + 1] >= EXTRA_LETTERS

    def is_clean(at: int, border: int) -> bool:
        # A pause one word away from punctuation is more likely at the punctuation.
        is_plausible = not (misheard[at] or script.is_break(border - 1) or script.is_break(border + 1))
        return words[at].is_inside and extra[at] < EXTRA_AT_EDGE and (script.is_break(border) or is_plausible)

    is_refuted = any(is_wrong(at) or follows_a_lost_word(at) for at in range(len(words)))
    is_borne_out = not (is_refuted or is_unsure(" ".join(word.text for word in words)))
    return Match(span, place, words, is_borne_out, is_clean(0, place.start), is_clean(-1, place.end))


def _differences(sounds: Sequence[str], heard: Sequence[Spoken]) -> tuple[list[int], list[int], set[int]]:
    """For each word the letters not heard and those heard besides, and the words where Whisper is sure of another."""
    owner = [index for index, letters in enumerate(sounds) for _ in letters] + [len(sounds)]
    is_sure = [sum(word.log_probabilities) > SURE for word in heard for _ in sound_of(word.text)] + [False]
    missed, extra, contradicted = [0] * len(sounds), [0] * (len(sounds) + 1), set()
    for edit in Levenshtein.editops("".join(sounds), "".join(sound_of(word.text) for word in heard)):
        (extra if edit.tag == "insert" else missed)[owner[edit.src_pos]] += 1
        if is_sure[edit.dest_pos]:
            contradicted.add(min(owner[edit.src_pos], len(sounds) - 1))
    return missed, extra, contradicted


def passages(matches: Sequence[Match | None], may_join: Sequence[bool], script: Script) -> Iterator[range]:
    """Runs of units that are verified, and end where it is sure which word is on which side.

    `may_join` says of each unit whether a clip may go on from it into the next.
    """

    def continues(index: int) -> bool:
        first, second = matches[index : index + 2] if 0 <= index < len(matches) - 1 else (None, None)
        return bool(first and second and first.place.end == second.place.start)

    def is_sure(found: Match, index: int, at_start: bool) -> bool:
        # In mid-sentence only the neighbour can show that no word has fallen between the two.
        border, is_clean = (
            (found.place.start, found.starts_cleanly) if at_start else (found.place.end, found.ends_cleanly)
        )
        return is_clean and (script.is_break(border) or continues(index - at_start))

    start = None
    for index, found in enumerate(matches):
        if not (found and found.is_borne_out):
            start = None
            continue
        if start is None or not (may_join[index - 1] and continues(index - 1)):
            start = index if is_sure(found, index, True) else None
        following = matches[index + 1] if continues(index) and may_join[index] else None
        shares_a_doubt = following and following.is_borne_out and not following.starts_cleanly
        if start is not None and is_sure(found, index, False) and not shares_a_doubt:
            yield range(start, index + 1)
            start = None
