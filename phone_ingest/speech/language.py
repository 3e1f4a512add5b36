"""Which clips are not in the language wanted. A long voice is sampled, and the rest tested clip by clip."""

from collections import Counter, defaultdict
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
PLAINLY_NOT, ENOUGH, PLAINLY, CERTAINLY = 0.02, 0.3, 0.9, 0.98


def foreign_clips(
    pcm: Pcm, clips: Sequence[Turn], language: str, quick: Whisper, careful: Callable[[], Whisper]
) -> list[Turn]:
    belief: dict[Turn, float] = {}

    def test(some: Sequence[Turn]) -> None:
        belief.update(zip(some, _beliefs(pcm, some, language, quick), strict=True))
        plain = Counter(clip.voice for clip, found in belief.items() if found >= PLAINLY)
        # Two plain clips of one voice vouch for each other, which spares the dearer model.
        if unsure := [c for c in some if PLAINLY_NOT < belief[c] < (PLAINLY if plain[c.voice] > 1 else CERTAINLY)]:
            for clip, second_opinion in zip(unsure, _beliefs(pcm, unsure, language, careful()), strict=True):
                belief[clip] = (belief[clip] * second_opinion) ** 0.5

    by_voice = defaultdict(list)
    for clip in clips:
        by_voice[clip.voice].append(clip)
    probes = [(own, _probes(own)) for own in by_voice.values()]
    test([own[index] for own, indices in probes for index in indices])
    stretches = [own[first : last + 1] for own, indices in probes for first, last in pairwise(indices)]
    while stretches := [stretch for stretch in stretches if len(stretch) > 2]:
        doubted, mixed = [], []
        for stretch in stretches:
            low, high = sorted((belief[stretch[0]], belief[stretch[-1]]))
            if low >= PLAINLY or high <= PLAINLY_NOT:
                belief.update(dict.fromkeys(stretch[1:-1], low))
            elif low >= ENOUGH:  # a weak probe is seldom a change of language, so the stretch is only halved
                doubted.append(stretch)
            else:
                mixed += stretch[1:-1]
        test([*mixed, *(stretch[len(stretch) // 2] for stretch in doubted)])
        stretches = [half for s in doubted for half in (s[: len(s) // 2 + 1], s[len(s) // 2 :])]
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
