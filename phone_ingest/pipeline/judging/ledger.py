"""Where all recordings stand, as a table. Only the entries whose facts have changed are worked out again."""

from collections.abc import Collection
from itertools import islice
from pathlib import Path
from typing import Any, Self

import pyarrow as pa
import pyarrow.compute as pc

from phone_ingest.errors import Transient
from phone_ingest.pipeline.judging.entries import entry_of
from phone_ingest.pipeline.judging.facts import AT_ONCE, Facts, in_order
from phone_ingest.pipeline.judging.standing import Standing
from phone_ingest.records import digest
from phone_ingest.store.database import query, tuples
from phone_ingest.store.store import Store

# What other code worked out is not trusted, even under the same version number.
RULES = digest(*(path.read_text("utf-8") for path in sorted(Path(__file__).parents[2].rglob("*.py"))))


class Ledger:
    """Its entries are true of the store when it was opened. Standings in full are read when they are asked for."""

    def __init__(self, store: Store) -> None:
        self.store, self.facts, table = store, Facts(store, RULES), store.catalogue.ledger
        bases, kept, self._is_damaged = self.facts.bases, table.nothing, False
        try:
            kept = table.arrow(kept.column_names)
        except (Transient, KeyError):  # damaged, or with another release's fields
            self._is_damaged = True
        changed = query("SELECT id, basis FROM bases ANTI JOIN kept USING (id, basis)", bases=bases, kept=kept)
        self._gone = query("SELECT id FROM kept ANTI JOIN bases USING (id)", bases=bases, kept=kept)
        self._renewed = self._worked_out(dict(tuples(changed)))
        if outdated := [*changed["id"].chunks, *self._gone["id"].chunks]:
            is_outdated = pc.is_in(kept["id"], pa.chunked_array(outdated))
            kept = kept.filter(pc.invert(is_outdated)) if pc.any(is_outdated).as_py() else kept
        self._entries = pa.concat_tables([kept, self._renewed])

    @classmethod
    def kept(cls, store: Store) -> Self:
        """For the holder of the lock, who saves the next one the work."""
        if (ledger := cls(store))._is_damaged:
            store.catalogue.ledger.drop()
        store.catalogue.ledger.delete(ledger._gone["id"].to_pylist())
        if len(ledger._renewed):
            store.catalogue.ledger.put_rows(ledger._renewed)
        return ledger

    def query(self, sql: str, **given: Any) -> pa.Table:
        """It may read `entries`, which has the fields of `Entry`."""
        return query(sql, entries=self._entries, **given)

    def values(self, column: str, where: str, **given: Any) -> list[Any]:
        """Each once, in order."""
        sql = f"SELECT DISTINCT {column} FROM entries WHERE {where} ORDER BY 1"
        return list(self.query(sql, **given)[0].to_pylist())

    def standings(self, ids: Collection[str]) -> list[Standing]:
        """In full, and in the order of their arrival."""
        return in_order(self.facts.standings(ids))

    def where(self, condition: str, **given: Any) -> list[Standing]:
        return self.standings(self.values("id", condition, **given))

    def _worked_out(self, bases: dict[str, int]) -> pa.Table:
        store, facts = self.store, self.facts
        entries = (entry_of(store, facts.gate, s, bases[s.recording.id]) for s in facts.standings(bases.keys()))
        parts = [store.catalogue.ledger.nothing]
        while some := list(islice(entries, AT_ONCE)):
            parts.append(store.catalogue.ledger.rows_of(some))
        return pa.concat_tables(parts)
