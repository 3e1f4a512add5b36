"""Recomposes fragments of several recordings into samples."""

import io
import threading
import warnings
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import soundfile

from phone_ingest.audio.pcm import to_flac
from phone_ingest.timeline import RATE, samples

SHORTEST, LONGEST = samples(10), samples(20)
LONGEST_FRAGMENT = samples(6)
GAP = samples(0.2)  # of silence, in place of the pauses that were discarded
APART = 3  # fragments this near each other in a recording never share a sample
_importing = threading.Lock()  # `catch_warnings` is not safe on threads


class Fragment(NamedTuple):
    recording: str
    start: int
    length: int


def arrange(shuffled: Sequence[Fragment]) -> list[list[Fragment]]:
    """Deals the fragments into samples, in the order given. A few may be left over."""
    ranks = _ranks(shuffled)
    full: list[list[Fragment]] = []
    filling: list[list[Fragment]] = []

    def room_for(fragment: Fragment, among: Iterable[list[Fragment]]) -> list[Fragment] | None:
        joined = ((sample, [*sample, fragment]) for sample in among)
        return next(
            (sample for sample, grown in joined if _length(grown) <= LONGEST and _are_apart(grown, ranks)), None
        )

    for fragment in shuffled:
        if (sample := room_for(fragment, filling)) is None:
            filling.append(sample := [])
        sample.append(fragment)
        if _length(sample) >= SHORTEST:
            filling.remove(sample)
            full.append(sample)
    for fragment in (fragment for sample in filling for fragment in sample):
        if sample := room_for(fragment, full):
            sample.append(fragment)

    # What is left over brings the fragments on either side of it nearer.
    while True:
        ranks = _ranks([fragment for sample in full for fragment in sample])
        if len(kept := [sample for sample in full if _are_apart(sample, ranks, 1)]) == len(full):
            return full
        full = kept


def starts(lengths: Sequence[int]) -> list[int]:
    """Where each fragment begins in their sample."""
    return [0, *accumulate(length + GAP for length in lengths[:-1])]


def recomposed(flacs: Sequence[bytes]) -> bytes:
    with _importing, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # pydub looks for an ffmpeg that it will not need
        from pydub import AudioSegment

    parts = [soundfile.read(io.BytesIO(flac), dtype="int16")[0] for flac in flacs]
    gap, whole, *rest = (
        AudioSegment(part.tobytes(), sample_width=2, frame_rate=RATE, channels=1)
        for part in (np.zeros(GAP, np.int16), *parts)
    )
    for segment in rest:
        whole = whole.append(gap, crossfade=0).append(segment, crossfade=0)
    audio = np.frombuffer(whole.raw_data, np.int16)
    # pydub counts in milliseconds wherever it can.
    assert len(audio) == starts([len(part) for part in parts])[-1] + len(parts[-1])
    return to_flac(audio)


def _length(sample: Sequence[Fragment]) -> int:
    return sum(fragment.length + GAP for fragment in sample) - GAP


def _ranks(fragments: Iterable[Fragment]) -> dict[Fragment, int]:
    return {fragment: rank for rank, fragment in enumerate(sorted(fragments))}


def _are_apart(sample: Sequence[Fragment], ranks: dict[Fragment, int], distance: int = APART) -> bool:
    places = defaultdict(list)
    for fragment in sample:
        places[fragment.recording].append(ranks[fragment])
    return all(min(np.diff(sorted(found))) > distance for found in places.values() if len(found) > 1)
