"""Who speaks when: one sparse pass of segmentation, then voiceprints of a fraction of the speech."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import groupby

import numpy as np

from phone_ingest.audio.pcm import Pcm
from phone_ingest.models.networks import Network, Networks
from phone_ingest.speech import activity, speakers
from phone_ingest.speech.clustering import Prints
from phone_ingest.speech.speakers import Diarization
from phone_ingest.timeline import RATE, Floats, Span

HOP = 470  # frames: windows share 2 s, so no instant is only at a window's edge
CAUTIOUS_HOP = 196  # three windows see each instant, since no voiceprint will correct them


@dataclass(frozen=True)
class Diarizer:
    networks: Networks
    threads: int = 1
    progress: Callable[[float], None] = lambda share: None

    def __call__(self, pcm: Pcm) -> Diarization:
        voiceprints = self.networks.voiceprints
        heard = self._listen(pcm, HOP if voiceprints else CAUTIOUS_HOP, share=0.55 if voiceprints else 1)
        if not voiceprints:
            return speakers.without_voiceprints(heard.phrases(), heard.faint_speech() + heard.suspected_second_voices())
        return speakers.with_voiceprints(heard.phrases(), heard.faint_speech(), partial(self._embed, voiceprints, pcm))

    def _listen(self, pcm: Pcm, hop: int, share: float) -> activity.Activity:
        starts = activity.window_starts(pcm.num_samples, hop)
        windows = [Span(start * activity.FRAME, start * activity.FRAME + activity.WINDOW) for start in starts]
        outputs = self._run(self.networks.segmentation, pcm, windows, 0, share)
        return activity.Activity(starts, outputs, pcm.num_samples)

    def _embed(self, network: Network, pcm: Pcm, spans: Sequence[Span]) -> Prints:
        by_length = np.argsort([span.length for span in spans], kind="stable")
        embeddings = np.stack(list(self._run(network, pcm, [spans[index] for index in by_length], 0.55, 1)))
        return Prints.of(embeddings[by_length.argsort()], np.array([s.length / RATE for s in spans], np.float32))

    def _run(self, network: Network, pcm: Pcm, spans: list[Span], begin: float, finish: float) -> Iterator[Floats]:
        """The network's output for each span, in order. Batches do not depend on the number of threads."""
        groups = [list(group) for _, group in groupby(spans, lambda span: span.length)]
        size = network.batch_size
        batches = [group[start : start + size] for group in groups for start in range(0, len(group), size)]
        with ThreadPoolExecutor(self.threads) as threads:
            for done, outputs in enumerate(threads.map(lambda batch: network(pcm.levelled(batch)), batches), 1):
                self.progress(begin + (finish - begin) * done / len(batches))
                yield from outputs
