"""Speakers told apart by their microphones, where each of two has a channel of their own."""

from collections import Counter

import numpy as np

from phone_ingest.audio.pcm import Pcm
from phone_ingest.records import Turn
from phone_ingest.speech.pauses import FRAME, in_frames, measure
from phone_ingest.speech.speakers import Diarization
from phone_ingest.timeline import runs

SEPARATION_DB = 12  # between the two speakers' balances; each microphone may hear both
SMOOTHING = 11  # frames


def by_channel(heard: Diarization, left: Pcm, right: Pcm) -> Diarization | None:
    """Voices 0 and 1 are the channels. None where the channels do not separate the speakers."""
    powers = [
        np.convolve(10 ** (measure(pcm).decibels / 10), np.ones(SMOOTHING))[SMOOTHING // 2 : -(SMOOTHING // 2)]
        for pcm in (left, right)
    ]
    balance = 10 * np.log10(powers[0] / powers[1])
    speaking = np.zeros(len(balance), np.int8)
    for turn in heard.turns:
        speaking[in_frames(turn.start, turn.end)] += 1
    if not (alone := speaking == 1).any():
        return None

    # Gains differ, so what counts is how far the balance swings, while there is something to hear.
    total = powers[0] + powers[1]
    audible = alone & (total >= np.percentile(total[alone], 25))
    low, high = np.percentile(balance[audible], [3, 97])
    lean = (2 * balance - high - low) / max(high - low, 1e-9)  # from -1, all right, to 1, all left
    if high - low < SEPARATION_DB or np.mean(abs(lean[audible]) > 0.4) < 0.8:
        return None

    turns, prints_of = [], [Counter[int](), Counter[int]()]
    for start, end, voice in heard.turns:
        frames = in_frames(start, end)
        for first, last, channel in _by_side(lean[frames], audible[frames], speaking[frames] > 1):
            turns.append(
                Turn((frames.start + first) * FRAME, min((frames.start + last) * FRAME, left.num_samples), channel)
            )
            prints_of[channel][voice] += last - first
    if not all(prints_of):
        return None
    rows = np.array([voices.most_common(1)[0][0] for voices in prints_of])
    return Diarization(sorted(turns), heard.doubts, heard.speakers[rows] if heard.speakers else None)


def _by_side(lean: np.ndarray, audible: np.ndarray, overlap: np.ndarray) -> list[tuple[int, int, int]]:
    """Within one turn. Quiet frames follow their neighbours, and a frame that leans neither way has both."""
    if audible.any():
        lean = np.interp(np.arange(len(lean)), np.flatnonzero(audible), lean[audible])
    sides = overlap | (lean > -0.2), overlap | (lean < 0.2)
    return [(*run, channel) for channel, side in enumerate(sides) for run in runs(side)]
