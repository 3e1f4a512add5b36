"""Gathers all that bears on a recording, and works out where it stands."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import pyarrow as pa

from phone_ingest.pipeline.judging.copies import among_copies, arrival, with_echoes
from phone_ingest.pipeline.judging.policy import gate_of, lists_of
from phone_ingest.pipeline.judging.standing import Standing
from phone_ingest.pipeline.judging.tombstones import Tombstones
from phone_ingest.records import Outcome, Screening, Text, digest
from phone_ingest.store.database import listed, query, tuples
from phone_ingest.store.store import Store

AT_ONCE = 10_000  # recordings

# A family is the copies of one audio. Whatever `Facts` reads for a recording must be in its basis here.
_BASES = """
    WITH decided AS (SELECT subject, sum(revision) AS revision FROM decisions GROUP BY subject),
    own AS (
        SELECT r.id, r.content, r.added_at, coalesce(a.audio, r.content, r.id) AS family, hash(
            r.revision, a.revision, s.revision || $lists, w.revision, h.revision, t.revision,
            on_id.revision, on_origin.revision, on_work.revision, on_source.revision
        ) AS basis
        FROM recordings r
        LEFT JOIN analyses a ON a.content = r.content
        LEFT JOIN screenings s ON s.content = r.content
        LEFT JOIN held h ON h.content = r.content
        LEFT JOIN allotted t ON t.content = r.content
        LEFT JOIN works w ON w.id = r.work
        LEFT JOIN decided on_id ON on_id.subject = r.id
        LEFT JOIN decided on_origin ON on_origin.subject = r.origin
        LEFT JOIN decided on_work ON on_work.subject = r.work
        LEFT JOIN decided on_source ON on_source.subject = r.source
        -- What was refused unseen no longer matters once it has been fetched.
        WHERE r.content IS NOT NULL
            OR NOT EXISTS (FROM recordings later WHERE later.origin = r.origin AND later.added_at >= r.added_at
                AND later.id != r.id)
    ),
    kin AS MATERIALIZED (SELECT * REPLACE (sum(basis) OVER (PARTITION BY family) AS basis) FROM own),
    echoed AS (
        SELECT e.content, sum(hash(e.revision, other.basis)) AS basis
        FROM echoes e JOIN kin other ON other.content = e.other_content GROUP BY e.content
    )
    SELECT id, kin.content, family, added_at, (hash(kin.basis, echoed.basis, $common) >> 1)::BIGINT AS basis
    FROM kin LEFT JOIN echoed USING (content)
"""


def standings(store: Store, ids: Collection[str] | None = None) -> list[Standing]:
    """In the order of their arrival. For all of a large corpus, the ledger is quicker."""
    return in_order(Facts(store).standings(ids))


def in_order(some: Iterable[Standing]) -> list[Standing]:
    return sorted(some, key=lambda standing: arrival(standing.recording))


class Facts:
    def __init__(self, store: Store, rules: str = "") -> None:
        self.store, self._catalogue = store, store.catalogue
        self.gate, self.tombstones = gate_of(store), Tombstones(store)
        self._lists, self._draw = lists_of(store), store.catalogue.draw()
        self._held = {one.content: one for one in self._draw.held}
        receipts = (receipt.id for receipt in self.tombstones.receipts)
        self._common = digest(rules, self.gate.terms, self._draw.is_frozen, *receipts)

    @cached_property
    def bases(self) -> pa.Table:
        """For each recording, a number that changes whenever its standing may have."""
        catalogue, drawn = self._catalogue, [digest(one.model_dump_json()) for one in self._held.values()]
        return query(
            _BASES,
            common=self._common,
            lists=self._lists.id,
            recordings=catalogue.recordings.arrow(
                ["id", "source", "origin", "content", "description.work", "added_at", "revision"]
            ),
            analyses=catalogue.analyses.arrow(["content", "audio", "revision"]),
            screenings=catalogue.screenings.arrow(["content", "revision"]),
            works=catalogue.works.arrow(["id", "revision"]),
            decisions=catalogue.decisions.arrow(["subject", "revision"]),
            echoes=self._echoes,
            held=pa.table({"content": listed(self._held)[0], "revision": listed(drawn)[0]}),
            allotted=self._allotted,
        )

    @cached_property
    def _echoes(self) -> pa.Table:
        return self._catalogue.echoes.arrow(["id", "content", "other_content", "revision"])

    @cached_property
    def _allotted(self) -> pa.Table:
        """Only the allotments that make a difference: a new draw renews them all."""
        return query(
            "SELECT content, md5((analysis, split, kept_out)::VARCHAR) AS revision "
            "FROM allotments WHERE split != 'train' OR len(kept_out) > 0",
            allotments=self._catalogue.allotments.arrow(["content", "analysis", "split", "kept_out"]),
        )

    def standings(self, ids: Collection[str] | None = None) -> Iterator[Standing]:
        if ids is not None and not ids:
            return
        chosen = self.bases.select(["id"]) if ids is None else listed(ids)
        # Those that came together are stored together.
        sql = "SELECT id FROM bases WHERE id IN (FROM chosen) ORDER BY added_at"
        ordered = query(sql, bases=self.bases, chosen=chosen)[0].to_pylist()
        for start in range(0, len(ordered), AT_ONCE):
            some = set(ordered[start : start + AT_ONCE])
            yield from (standing for standing in self._with_kin(some) if standing.recording.id in some)

    def _with_kin(self, ids: Collection[str]) -> list[Standing]:
        """Only theirs are complete. The others are their copies, and whatever shares audio with them."""
        given = {"bases": self.bases, "ids": listed(ids)}
        echoes = query(
            "FROM echoes WHERE content IN (SELECT content FROM bases WHERE id IN (FROM ids))",
            echoes=self._echoes,
            **given,
        )
        sql = """
            SELECT id, family FROM bases WHERE family IN (
                SELECT family FROM bases WHERE id IN (FROM ids) OR content IN (SELECT other_content FROM echoes))
        """
        family_of, families = dict(tuples(query(sql, echoes=echoes, **given))), defaultdict(list)
        catalogue, recordings = self._catalogue, self._catalogue.recordings.read(family_of.keys())
        for recording in sorted(recordings, key=arrival):
            families[family_of[recording.id]].append(recording)
        contents = {recording.content for recording in recordings if recording.content}
        outcomes = {outcome.content: outcome for outcome in catalogue.analyses.read_as(Outcome, contents)}
        found = [list(among_copies(family, outcomes, self.gate, self._held)) for family in families.values()]
        return with_echoes(
            list(self._completed(found, contents)), catalogue.echoes.read(echoes["id"].to_pylist()), self._held
        )

    def _completed(self, families: Sequence[Sequence[Standing]], contents: set[str]) -> Iterator[Standing]:
        catalogue, tombstones, lists = self._catalogue, self.tombstones, self._lists.id
        screenings = {screening.basis: screening for screening in catalogue.screenings.read(contents)}
        allotted = contents.intersection(self._allotted["content"].to_pylist())
        allotments = {allotment.analysis: allotment for allotment in catalogue.allotments.read(allotted)}
        works = {s.recording.description.work or "" for family in families for s in family}
        books = {work.id: work.text for work in catalogue.works.read(works)}
        for family in families:
            for standing in family:
                recording, ruling, outcome = standing.recording, standing.ruling, standing.outcome
                analysis, fault = outcome.id if outcome else "", tombstones.fault(recording)
                texts = (*(recording.texts or _lent(standing, family)), books.get(recording.description.work or ""))
                yield replace(
                    standing,
                    ruling=ruling.out(fault.reason, fault.detail) if fault else ruling,
                    screening=screenings.get(Screening.basis_of(outcome, lists)) if outcome else None,
                    erased=tombstones.erased(recording.content),
                    companions=tombstones.companions.get(analysis, ()),
                    allotment=allotments.get(analysis),
                    texts=list(filter(None, texts)),
                    is_frozen=self._draw.is_frozen and recording.content in self._held,
                )


def _lent(standing: Standing, family: Sequence[Standing]) -> list[Text]:
    """Under other rights, a copy's text might not be ours to publish."""
    copies = (copy.recording for copy in family if copy.copy_of is standing.recording and not copy.is_replaced)
    return [text for copy in copies if copy.rights == standing.recording.rights for text in copy.texts][:1]
