"""Finds words in the corpus. The index only says where to look: what may be shown is decided at each query."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, lru_cache
from pathlib import Path
from typing import Literal

from phone_ingest.pipeline.indexing import basis, stored
from phone_ingest.pipeline.standing import Standing, standings
from phone_ingest.records import Reason, Record, Said, Wording
from phone_ingest.search import index
from phone_ingest.search.query import LEAST_CONFIDENCE, Query
from phone_ingest.search.reference import Measures, measure, read_reference
from phone_ingest.search.wording import without
from phone_ingest.search.words import runs, text_of
from phone_ingest.store.store import Store
from phone_ingest.timeline import RATE, Span, merged, overlaps, samples

LIMIT = 50
CONTEXT = 6  # words on each side
Source = Literal["transcript", "recognizer"]


class Hit(Record):
    recording: str
    origin: str
    start_s: float
    end_s: float
    confidence: float
    source: Source
    before: str
    words: str
    after: str
    clips: tuple[Span, ...]
    """That it is said in."""

    @property
    def span(self) -> Span:
        return Span(samples(self.start_s), samples(self.end_s))


class Found(Record):
    hits: tuple[Hit, ...]
    """The surest first."""
    has_more: bool


class Coverage(Record):
    hours_searched: float
    hours_unindexed: float
    """Of clips that have no transcript, and have yet to be heard for searching."""
    hours_waiting: float
    """Of recordings that have yet to be cut, protected, or have the deny list applied."""

    @property
    def gaps(self) -> list[tuple[float, str]]:
        why = (
            (self.hours_unindexed, "with no transcript, until `phone-ingest search --index` has heard it"),
            (self.hours_waiting, "until a run has cut and protected it, and applied the deny list"),
        )
        return [gap for gap in why if gap[0]]


class _Scanner:
    """Reads each column of the index when it is first needed, and remembers its answers to the last query."""

    def __init__(self, store: Store) -> None:
        column = cache(lambda name: store.catalogue.index.arrow(["content", name]))
        self.spelling = lru_cache(1)(lambda query: index.spelling(query, column("spellings")))
        self.sounding = lru_cache(1)(lambda query: index.sounding(query, column("sounds")))

    def prepare(self, query: Query) -> None:
        if len(self.spelling(query)) <= LIMIT:
            self.sounding(query)


class Corpus:
    """The store as it stood when `everything` was worked out."""

    def __init__(self, store: Store, everything: Sequence[Standing], scanner: _Scanner | None = None) -> None:
        self._scanner = scanner or _Scanner(store)
        self._store, self._lengths = store, {s.recording.origin: s.num_samples for s in everything}
        held = [s for s in everything if not (s.copy_of or s.ruling.reason is Reason.TAKEN_DOWN)]
        self._waiting = [s for s in held if s.is_wanted and not _is_ready(s)]
        self.ready = {s.outcome.content: s for s in held if s.outcome and s.outcome.bundle and _is_ready(s)}
        entries = store.catalogue.index.arrow(["content", "basis", "unheard_samples"]).to_pylist()
        bases = {content: s.outcome and basis(s.outcome) for content, s in self.ready.items()}
        self._indexed = {e["content"]: e["unheard_samples"] for e in entries if bases.get(e["content"]) == e["basis"]}

    @staticmethod
    def opened(store: Store, expected: Query | None = None) -> "Corpus":
        """As it stands now. Working that out takes as long as a scan of the index, so both are done at once."""
        scanner = _Scanner(store)
        with ThreadPoolExecutor(1) as thread:
            if expected:
                thread.submit(scanner.prepare, expected)  # if it fails, `find` tries again and says why
            return Corpus(store, standings(store), scanner)

    def unheard_samples(self, content: str) -> int:
        return int(self._indexed.get(content, _kept_samples(self.ready[content])))

    @property
    def coverage(self) -> Coverage:
        unheard = sum(map(self.unheard_samples, self.ready))
        return Coverage(
            hours_searched=(sum(map(_kept_samples, self.ready.values())) - unheard) / RATE / 3600,
            hours_unindexed=unheard / RATE / 3600,
            hours_waiting=sum(standing.num_samples for standing in self._waiting) / RATE / 3600,
        )

    def find(self, query: Query, least: float = LEAST_CONFIDENCE, limit: int | None = LIMIT) -> Found:
        hits: list[Hit] = []
        for content, at_best in self._promising(query, least):
            if limit is not None and sum(hit.confidence >= at_best for hit in hits) > limit:
                break
            hits += self._hits(content, query, least)
        hits.sort(key=lambda hit: (-hit.confidence, hit.origin, hit.start_s))
        return Found(hits=hits[:limit], has_more=limit is not None and len(hits) > limit)

    def measured(self, queries: Iterable[Query], reference: Path, least: float) -> dict[str, Measures]:
        """By spelling alone, and by sound too."""
        truth, distinct = read_reference(reference, self._lengths), {tuple(q.spelt): q for q in queries}.values()
        hits = {query: self.find(query, least, None).hits for query in distinct}
        return {
            name: measure(truth, ((q, [(h.origin, h.span) for h in hits[q] if h.confidence >= bar]) for q in hits))
            for name, bar in (("spelling", 1), ("sound", least))
        }

    def _promising(self, query: Query, least: float) -> Iterator[tuple[str, float]]:
        """Each content with the best confidence that it may give, from the best down. A common word ends it early."""
        exact = sorted(self._indexed.keys() & self._scanner.spelling(query))
        yield from ((content, 1) for content in exact)
        if least < 1:
            best = self._scanner.sounding(query)
            others = sorted((best.keys() & self._indexed.keys()) - set(exact), key=lambda c: (-best[c], c))
            yield from ((content, best[content]) for content in others if best[content] >= least)

    def _hits(self, content: str, query: Query, least: float) -> list[Hit]:
        standing = self.ready[content]
        wording = without(stored(self._store, content) or Wording(), standing.erased)
        hidden = merged([*standing.barred, *_redacted(standing)])

        def among(words: Sequence[Said], source: Source) -> Iterator[Hit]:
            for run in runs(words, hidden):
                for first, after, confidence in query.matches(run, least):
                    start, end = run[first].start, run[after - 1].end
                    yield Hit(
                        recording=standing.recording.id,
                        origin=standing.recording.origin,
                        start_s=start / RATE,
                        end_s=end / RATE,
                        confidence=confidence,
                        source=source,
                        before=text_of(run[max(0, first - CONTEXT) : first]),
                        words=text_of(run[first:after]),
                        after=text_of(run[after : after + CONTEXT]),
                        clips=[clip for clip in wording.clips if clip.start < end and start < clip.end],
                    )

        written = list(among(wording.written, "transcript"))
        return written + [heard for heard in among(wording.heard, "recognizer") if not _repeats(heard, written)]


def _repeats(heard: Hit, written: Sequence[Hit]) -> bool:
    return any(hit.confidence >= heard.confidence and overlaps([hit.span], *heard.span) for hit in written)


def _is_ready(standing: Standing) -> bool:
    """Until its protection is as it should be, nobody knows what of it is redacted."""
    outcome = standing.outcome
    return bool(outcome and not outcome.has_failed and not standing.want_of_protection)


def _redacted(standing: Standing) -> Sequence[Span]:
    return standing.screening.clips if standing.screening else ()


def _kept_samples(standing: Standing) -> int:
    cut_away = sum(loss.num_samples for loss in standing.outcome.losses) if standing.outcome else 0
    return standing.num_samples - cut_away - sum(clip.length for clip in _redacted(standing))
