"""Tells the same voice in different recordings."""

from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from phone_ingest.errors import Transient
from phone_ingest.pipeline.judging.ledger import Ledger
from phone_ingest.records import Voices
from phone_ingest.speech.clustering import Prints
from phone_ingest.store import layout
from phone_ingest.store.database import tuples
from phone_ingest.store.objects import Missing
from phone_ingest.store.store import Store

LINKED = 0.65  # lower than within a recording, since the microphone and the day differ
ROUNDING = 0.01
THREADS = 16


def prints_of(store: Store, contents: Iterable[str]) -> Iterator[Prints | None]:
    """For each recording, a row for each of its voices."""

    def read(content: str) -> Prints | None:
        try:
            return Prints.from_bytes(store.objects.read(layout.voiceprints(content)))
        except Missing:
            return None

    with ThreadPoolExecutor(THREADS) as threads:
        yield from threads.map(read, contents)


def gather_voices(ledger: Ledger) -> None:
    """Brings the catalogue's copy of the voiceprints up to date. The caller holds the lock."""
    store, table = ledger.store, ledger.store.catalogue.voices
    try:
        table.arrow(["content", "cut"])
    except Transient:
        table.drop()
    sql = "SELECT content FROM gathered WHERE content NOT IN (SELECT content FROM entries WHERE has_voiceprints)"
    if forbidden := ledger.query(sql, gathered=table.arrow(["content"]))[0].to_pylist():
        table.put([Voices(content=content, cut="", vectors=b"") for content in forbidden])
        table.forget_history()  # while their rows still say that it is to be done
        store.objects.forget_versions(f"{layout.CATALOGUE}/{table.name}/")
        table.delete(forbidden)
    cuts = _ungathered(ledger)
    read = zip(cuts.items(), prints_of(store, cuts), strict=True)
    table.put([Voices(content=content, cut=cut, vectors=_packed(prints)) for (content, cut), prints in read])


def sounding_like(ledger: Ledger, prints: Prints | None) -> set[str]:
    """The contents that are worth comparing with these voices. It errs on the side of too many."""
    if not prints:
        return set()
    found, theirs = set(_ungathered(ledger)), prints.corrected().T
    for batch in ledger.store.catalogue.voices.batches(["content", "vectors"]):
        packed = batch["vectors"].to_pylist()
        vectors = np.frombuffer(b"".join(packed), np.float16).reshape(-1, len(theirs)).astype(np.float32)
        owners = np.repeat(np.arange(len(packed)), [len(some) // (2 * len(theirs)) for some in packed])
        found.update(batch["content"].take(owners[(vectors @ theirs).max(1) >= LINKED - ROUNDING]).to_pylist())
    return found


def _ungathered(ledger: Ledger) -> dict[str, str]:
    sql = "SELECT DISTINCT content, cut FROM entries ANTI JOIN gathered USING (content, cut) WHERE has_voiceprints"
    return dict(tuples(ledger.query(sql, gathered=ledger.store.catalogue.voices.arrow(["content", "cut"]))))


def _packed(prints: Prints | None) -> bytes:
    return prints[prints.seconds > 0].corrected().astype(np.float16).tobytes() if prints else b""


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
