"""Recognition of a recording's units. Whisper always pays for 30 s, so they are packed together."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, islice
from typing import NamedTuple

import numpy as np

from phone_ingest.audio.pcm import Pcm
from phone_ingest.models.whisper import WINDOW, Scored, Whisper
from phone_ingest.text.normalize import as_typed_today
from phone_ingest.timeline import Floats, Span, samples

GAP = samples(0.2)  # of silence between units, which keeps a word's time clear of its neighbours'
SPILL = samples(0.12)
FILL = WINDOW - samples(3)  # Whisper tends to drop what is at the very end


class Spoken(NamedTuple):
    """A word, timed in the recording."""

    text: str
    start: int
    end: int
    log_probabilities: tuple[float, ...]
    is_inside: bool
    """Whether its time falls in the unit that it was given to."""


Transcripts = dict[Span, list[str]]


def packed(pcm: Pcm, spans: Sequence[Span]) -> Floats:
    return np.concatenate([np.pad(pcm.levelled([span])[0], (0, GAP)) for span in spans])[:WINDOW]


def batches(pcm: Pcm, spans: Sequence[Span], model: Whisper, language: str) -> Iterator["Batch"]:
    windows = _windows(spans)
    while some := list(islice(windows, model.batch_size)):
        yield Batch(model, language, some, model.encode([packed(pcm, window) for window in some]))


def _windows(spans: Sequence[Span]) -> Iterator[list[Span]]:
    window: list[Span] = []
    for span in spans:
        if window and sum(other.length + GAP for other in window) + span.length > FILL:
            yield window
            window = []
        window.append(span)
    if window:
        yield window


@dataclass(frozen=True)
class Batch:
    """Windows that have been through the encoder once, to be transcribed and scored any number of times."""

    model: Whisper
    language: str
    windows: list[list[Span]]
    encoded: object

    @property
    def spans(self) -> list[Span]:
        return [span for window in self.windows for span in window]

    def transcribe(self) -> Transcripts:
        texts, heard = self.model.transcribe(self.encoded, self.language), Transcripts()
        for window, words, scores in zip(self.windows, texts, self._score(texts), strict=True):
            heard |= {span: [] for span in window}
            for word, score in zip(words, scores, strict=False):
                heard[window[_unit_of(score, window)]].append(word)
        return heard

    def score(self, transcripts: Transcripts) -> dict[Span, list[Spoken]]:
        """A unit whose words did not all fit the decoder gets fewer back."""
        texts, timed = [[word for span in window for word in transcripts[span]] for window in self.windows], {}
        for window, scores in zip(self.windows, map(iter, self._score(texts)), strict=True):
            for index, (span, offset) in enumerate(zip(window, _offsets(window), strict=False)):
                timed[span] = [
                    Spoken(
                        word,
                        span.start + min(max(0, score.start - offset), span.length),
                        span.start + min(max(0, score.end - offset), span.length),
                        score.log_probabilities,
                        _unit_of(score, window) == index,
                    )
                    for word, score in zip(transcripts[span], scores, strict=False)
                ]
        return timed

    def _score(self, texts: Sequence[Sequence[str]]) -> list[list[Scored]]:
        lengths = [min(WINDOW, _offsets(window)[-1]) for window in self.windows]
        spelt = [[as_typed_today(word) for word in words] for words in texts]
        return self.model.score(self.encoded, self.language, spelt, lengths)


def _offsets(window: Sequence[Span]) -> list[int]:
    return [0, *accumulate(span.length + GAP for span in window)]


def _unit_of(word: Scored, window: Sequence[Span]) -> int:
    """By its end, since a word's start is stretched back over any pause before it."""
    offsets = _offsets(window)
    index = min(bisect_left(offsets, word.end + GAP // 2, 1) - 1, len(window) - 1)
    # A last word's end can be stretched too, over the gap and into the padding of the next unit.
    is_spilt = word.end - offsets[index] < SPILL and offsets[index] - GAP - word.start > 3 * SPILL
    return index - is_spilt
