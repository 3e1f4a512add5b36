"""Which clips are not in the language wanted. A long voice is sampled, and the rest tested clip by clip."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import pairwise
from statistics import median

import numpy as np

from phone_ingest.audio.pcm import Pcm
from phone_ingest.errors import PhoneError
from phone_ingest.models.whisper import Whisper
from phone_ingest.records import Turn
from phone_ingest.timeline import Span, samples

HEARD = samples(8)  # of a clip, at a quarter of the cost of Whisper's whole window
SHORT_VOICE, PROBE_SPACING = samples(60), samples(100)
PLAINLY_NOT, ENOUGH, PLAINLY = 0.02, 0.3, 0.9


def foreign_clips(
    pcm: Pcm, clips: Sequence[Turn], language: str, quick: Whisper, careful: Callable[[], Whisper]
) -> list[Turn]:
    belief: dict[Turn, float] = {}

    def test(some: Sequence[Turn]) -> None:
        belief.update(zip(some, _beliefs(pcm, some, language, quick), strict=True))
        if unsure := [clip for clip in some if PLAINLY_NOT < belief[clip] < 0.98]:
            for clip, second_opinion in zip(unsure, _beliefs(pcm, unsure, language, careful()), strict=True):
                belief[clip] = (belief[clip] * second_opinion) ** 0.5

    by_voice = defaultdict(list)
    for clip in clips:
        by_voice[clip.voice].append(clip)
    probes = {voice: _probes(own) for voice, own in by_voice.items()}
    test([by_voice[voice][index] for voice, indices in probes.items() for index in indices])
    for voice, own in by_voice.items():
        for first, last in pairwise(probes[voice]):
            low, high = sorted((belief[own[first]], belief[own[last]]))
            if low >= PLAINLY or high <= PLAINLY_NOT:
                belief.update(dict.fromkeys(own[first + 1 : last], low))
    test([clip for clip in clips if clip not in belief])
    # Whisper doubts many a true clip, so a voice that is otherwise in the language has the benefit of it.
    proven = {voice for voice, own in by_voice.items() if len(own) >= 3 and median(map(belief.__getitem__, own)) >= 0.7}
    return [clip for clip in clips if belief[clip] < (PLAINLY_NOT if clip.voice in proven else ENOUGH)]


def _probes(clips: Sequence[Turn]) -> list[int]:
    spoken = np.cumsum([clip.end - clip.start for clip in clips])
    if spoken[-1] < SHORT_VOICE:
        return list(range(len(clips)))
    moments = np.linspace(0, spoken[-1], 2 + spoken[-1] // PROBE_SPACING)
    return sorted(set(np.searchsorted(spoken, moments).tolist()))


def _beliefs(pcm: Pcm, clips: Sequence[Turn], language: str, model: Whisper) -> list[float]:
    beliefs = []
    for first in range(0, len(clips), model.batch_size):
        spans = (Span(start, min(end, start + HEARD)) for start, end, _ in clips[first : first + model.batch_size])
        encoded = model.encode([pcm.levelled([span])[0] for span in spans], HEARD)
        found = model.languages(encoded)
        if language not in found[0]:
            raise PhoneError(f"Whisper knows no language {language!r}: build with --language any")
        beliefs += [shares[language] for shares in found]
    return beliefs
