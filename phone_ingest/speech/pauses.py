"""Where a recording can be cut. The network says what is speech; webrtcvad and energy refine its edges."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import webrtcvad

from phone_ingest.audio.pcm import Pcm, to_int16
from phone_ingest.records import Turn
from phone_ingest.timeline import RATE, Flags, Floats, Span, runs

FRAME = 320  # 20 ms: webrtcvad takes only 10, 20 or 30
BLOCK = 3_000 * FRAME
# A doubled stop, as in "fatto", is silent for up to 200 ms in the middle of its word.
PAUSE_FRAMES, PAUSE_DB = 10, 25
VAD_PAUSE_FRAMES = 5  # webrtcvad holds on for about 100 ms more
LULL_FRAMES, LULL_DB = 4, 15
REACH_FRAMES = 10  # how far a sound may run on past the network's edge


@dataclass(frozen=True)
class Sound:
    """A recording, frame by frame."""

    decibels: Floats
    voiced: Flags
    """webrtcvad's word, which takes any loud noise for speech."""


@dataclass(frozen=True)
class Pauses:
    pause: Flags
    """Frames between words for certain."""
    lull: Flags
    """Shorter, shallower gaps: a last resort for getting clear of another voice."""


def measure(pcm: Pcm) -> Sound:
    vad = webrtcvad.Vad(3)
    count = -(-pcm.num_samples // FRAME)  # the last frame is padded
    decibels, voiced = np.empty(count, np.float32), np.empty(count, bool)
    for start in range(0, count * FRAME, BLOCK):
        frames = pcm.levelled([Span(start, min(start + BLOCK, count * FRAME))]).reshape(-1, FRAME)
        data, at = to_int16(frames).tobytes(), slice(start // FRAME, (start + BLOCK) // FRAME)
        decibels[at] = 10 * np.log10(frames.var(1) + 1e-12)
        voiced[at] = [vad.is_speech(data[n : n + 2 * FRAME], RATE) for n in range(0, len(data), 2 * FRAME)]
    return Sound(decibels, voiced)


def in_frames(start: int, end: int) -> slice:
    return slice(round(start / FRAME), round(end / FRAME))


def find_pauses(sound: Sound, turns: Sequence[Turn]) -> Pauses:
    level = np.full(len(sound.decibels), np.nan, np.float32)  # of the speech around each frame
    for turn in turns:
        frames = in_frames(turn.start, turn.end)
        if len(decibels := np.sort(sound.decibels[frames])):
            level[frames] = decibels[len(decibels) * 4 // 5]
    between_turns = np.isnan(level)
    for gap in runs(between_turns):
        _give_back_word_edges(between_turns, gap, sound, level)
    silent = _lasting(sound.decibels < level - PAUSE_DB, PAUSE_FRAMES) | _lasting(~sound.voiced, VAD_PAUSE_FRAMES)
    return Pauses(between_turns | silent, _lasting(sound.decibels < level - LULL_DB, LULL_FRAMES))


def _give_back_word_edges(between_turns: Flags, gap: Span, sound: Sound, level: Floats) -> None:
    """The network clips soft onsets and endings. The middle of its gap stays a pause whatever is heard."""
    reach = min(REACH_FRAMES, (gap.length - 1) // 2)
    for edge, step in ((gap.start - 1, 1), (gap.end, -1)):
        if 0 <= edge < len(level):
            for frame in range(edge + step, edge + step * (reach + 1), step):
                if not sound.voiced[frame] or sound.decibels[frame] < level[edge] - PAUSE_DB:
                    break
                between_turns[frame] = False


def _lasting(flags: Flags, frames: int) -> Flags:
    lasting = np.zeros_like(flags)
    for start, end in runs(flags):
        if end - start >= frames:
            lasting[start:end] = True
    return lasting
