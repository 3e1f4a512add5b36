"""Finds words in the corpus. The index only says where to look: what may be shown is decided at each query."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, lru_cache
from itertools import islice
from pathlib import Path
from typing import Literal, NamedTuple

from phone_ingest.pipeline.finding.indexing import stored
from phone_ingest.pipeline.judging.ledger import Ledger
from phone_ingest.pipeline.judging.standing import Standing
from phone_ingest.records import Record, Said, Wording
from phone_ingest.search import index
from phone_ingest.search.query import LEAST_CONFIDENCE, Query
from phone_ingest.search.reference import Measures, measure, read_reference
from phone_ingest.search.wording import without
from phone_ingest.search.words import runs, text_of
from phone_ingest.store.database import tuples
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


class Searchable(NamedTuple):
    id: str
    origin: str
    unheard_samples: int
    is_indexed: bool


class Corpus:
    """The store as the ledger has it."""

    def __init__(self, ledger: Ledger, scanner: _Scanner | None = None) -> None:
        self.ledger, self._store, self._scanner = ledger, ledger.store, scanner or _Scanner(ledger.store)
        sql = """
            SELECT e.content, id, origin, coalesce(unheard_samples, samples_to_search), i.content IS NOT NULL
            FROM entries e LEFT JOIN indexed i ON (i.content, i.basis) = (e.content, cut)
            WHERE samples_to_search IS NOT NULL
        """
        found = ledger.query(sql, indexed=self._store.catalogue.index.arrow(["content", "basis", "unheard_samples"]))
        self.ready = {content: Searchable(*fields) for content, *fields in tuples(found)}
        self._indexed = {content for content, one in self.ready.items() if one.is_indexed}

    @staticmethod
    def opened(store: Store, expected: Query | None = None) -> "Corpus":
        """As it stands now. The index is scanned meanwhile."""
        scanner = _Scanner(store)
        with ThreadPoolExecutor(1) as thread:
            if expected:
                thread.submit(scanner.prepare, expected)  # if it fails, `find` tries again and says why
            return Corpus(Ledger(store), scanner)

    @property
    def with_unheard_clips(self) -> list[str]:
        return [content for content, one in self.ready.items() if one.unheard_samples]

    @property
    def coverage(self) -> Coverage:
        sql = "SELECT sum(samples_to_search)::BIGINT, sum(num_samples * awaits_search::INT)::BIGINT FROM entries"
        ((ready, waiting),) = tuples(self.ledger.query(sql))
        unheard = sum(one.unheard_samples for one in self.ready.values())
        return Coverage(
            hours_searched=((ready or 0) - unheard) / RATE / 3600,
            hours_unindexed=unheard / RATE / 3600,
            hours_waiting=(waiting or 0) / RATE / 3600,
        )

    def find(self, query: Query, least: float = LEAST_CONFIDENCE, limit: int | None = LIMIT) -> Found:
        hits: list[Hit] = []
        for standing, at_best in self._in_full(self._promising(query, least)):
            if limit is not None and sum(hit.confidence >= at_best for hit in hits) > limit:
                break
            hits += self._hits(standing, query, least)
        hits.sort(key=lambda hit: (-hit.confidence, hit.origin, hit.start_s))
        return Found(hits=hits[:limit], has_more=limit is not None and len(hits) > limit)

    def measured(self, queries: Iterable[Query], reference: Path, least: float) -> dict[str, Measures]:
        """By spelling alone, and by sound too."""
        lengths = dict(tuples(self.ledger.query("SELECT origin, num_samples FROM entries ORDER BY added_at")))
        truth, distinct = read_reference(reference, lengths), {tuple(q.spelt): q for q in queries}.values()
        hits = {query: self.find(query, least, None).hits for query in distinct}
        return {
            name: measure(truth, ((q, [(h.origin, h.span) for h in hits[q] if h.confidence >= bar]) for q in hits))
            for name, bar in (("spelling", 1), ("sound", least))
        }

    def _promising(self, query: Query, least: float) -> Iterator[tuple[str, float]]:
        """Each content with the best confidence that it may give, from the best down. A common word ends it early."""
        exact = sorted(self._indexed.intersection(self._scanner.spelling(query)))
        yield from ((content, 1) for content in exact)
        if least < 1:
            best = self._scanner.sounding(query)
            others = sorted((best.keys() & self._indexed) - set(exact), key=lambda c: (-best[c], c))
            yield from ((content, best[content]) for content in others if best[content] >= least)

    def _in_full(self, promising: Iterator[tuple[str, float]]) -> Iterator[tuple[Standing, float]]:
        """A few at first, and then more and more, since most queries end early."""
        size = 2 * LIMIT
        while some := dict(islice(promising, size)):
            # A run may have screened or cut it again since the ledger was opened.
            today = self.ledger.standings([self.ready[content].id for content in some])
            found = {standing.recording.content: standing for standing in today if standing.is_ready_to_search}
            yield from ((found[content], at_best) for content, at_best in some.items() if content in found)
            size *= 4

    def _hits(self, standing: Standing, query: Query, least: float) -> list[Hit]:
        wording = without(stored(self._store, standing.recording.content or "") or Wording(), standing.erased)
        hidden = merged([*standing.barred, *standing.redacted])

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
