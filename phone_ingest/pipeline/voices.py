"""Tells the same voice in different recordings."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from phone_ingest.pipeline.standing import Standing
from phone_ingest.speech.clustering import Prints
from phone_ingest.store import layout
from phone_ingest.store.objects import Missing
from phone_ingest.store.store import Store

LINKED = 0.65  # lower than within a recording, since the microphone and the day differ
THREADS = 16


def prints_of(store: Store, some: Sequence[Standing]) -> Iterator[Prints | None]:
    """For each recording, a row for each of its voices."""

    def read(standing: Standing) -> Prints | None:
        try:
            return Prints.from_bytes(store.objects.read(layout.voiceprints(standing.recording.content or "")))
        except Missing:
            return None

    with ThreadPoolExecutor(THREADS) as threads:
        yield from threads.map(read, some)


def alike(prints: Prints | None, others: Prints | None) -> set[int]:
    """The voices of `prints` that are among the `others`."""
    if not prints or not others:
        return set()
    voices = np.flatnonzero(prints.seconds)
    return set(voices[prints[voices].likeness(others).max(1) >= LINKED].tolist())


def leaders(by_speaker: Mapping[str, Prints]) -> dict[str, str]:
    """For each speaker, the best-heard one who sounds like them. Likeness is not passed on, or all would be one."""
    names = sorted(by_speaker, key=lambda name: (-by_speaker[name].seconds.sum(), name))
    if not names:
        return {}
    vectors = Prints.stacked([by_speaker[name].pooled() for name in names]).corrected()
    found, leading = {}, list[str]()
    for name, vector in zip(names, vectors, strict=True):
        likeness = vectors[: len(leading)] @ vector
        if leading and likeness.max() >= LINKED:
            found[name] = leading[likeness.argmax()]
        else:
            vectors[len(leading)], found[name] = vector, name  # over a row that has had its turn
            leading.append(name)
    return found
