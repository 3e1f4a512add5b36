"""Looks back from the releases to the catalogue: `verify` and `lineage`."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial

import pyarrow as pa

from phone_ingest.errors import counted
from phone_ingest.pipeline.judging.facts import Facts
from phone_ingest.pipeline.judging.screening import screen
from phone_ingest.pipeline.judging.tombstones import Tombstones
from phone_ingest.pipeline.releasing.revocation import Terms, removed_list, revoked
from phone_ingest.privacy.mixing import starts
from phone_ingest.records import Area, Member
from phone_ingest.release import integrity
from phone_ingest.release.lineage import TERMS, Lineage, shards_of
from phone_ingest.release.schema import REMOVED, Row, Shard
from phone_ingest.release.shelf import Shelf
from phone_ingest.rights.gate import strictest
from phone_ingest.store.database import tuples
from phone_ingest.store.store import Store


def lineage(store: Store) -> pa.Table:
    """Where each fragment of the latest public and internal releases came from."""
    latest = filter(None, (Shelf(store.objects, area).latest() for area in Area))
    return Lineage(store.catalogue, shards_of(latest)).fragments()


def verify(store: Store, threads: int, is_due: Callable[[Shard], bool] = lambda shard: True) -> list[str]:
    """Whatever is wrong with any retained release. Only the shards that are due are read."""
    # Under the lock, or a release in the making would look like stray files.
    with store.objects.lock():
        ledger = screen(store)
        found = [f"the takedown {r.id} is unfinished" for r in Tombstones(store).receipts if not r.finished_at]
        for shelf in (Shelf(store.objects, area) for area in Area):
            found += integrity.file_problems(shelf, manifests := shelf.retained())
            found += shard_problems(ledger.facts, shelf, shards_of(manifests), threads, is_due)
            removed = removed_list(store, shelf, revoked(ledger, Lineage.ever_in(store.catalogue, shelf.area)))
            if shelf.removed() not in (None, removed):
                found.append(f"{shelf.key(REMOVED)} does not list the keys that were withdrawn")
        return list(dict.fromkeys(found))


def shard_problems(
    facts: Facts,
    shelf: Shelf,
    shards: Collection[Shard],
    threads: int,
    is_due: Callable[[Shard], bool] = lambda shard: True,
) -> Iterator[str]:
    """Each must be whole, as the catalogue says, and have its right and its protection, whatever the ledger says."""
    store = facts.store
    yield from integrity.shard_problems(shelf, filter(is_due, shards), threads, partial(_against_lineage, store, shelf))
    retained, terms, barred = Lineage(store.catalogue, shards), defaultdict(list), {}
    yield from (f"{shelf.key(url)} has no lineage in the catalogue" for url in retained.untraced())
    for recording, *packed in tuples(retained.placements.select(TERMS)):
        terms[recording].append(Terms(*packed))
    for standing in facts.standings(terms.keys()):
        recording, ruling = standing.recording, standing.ruling
        today = Terms(ruling.pool, ruling.license, ruling.protection, ruling.disguise)
        barred[recording.id] = standing.barred
        if not (ruling.pool and ruling.pool.area is shelf.area and all(t.meet(today) for t in terms[recording.id])):
            yield f"{shelf.area}/ holds clips of {recording.origin}, which has no right to be there as they are"
    if terms.keys() - barred.keys():
        yield f"{shelf.area}/ holds clips of an unknown recording, which has no right to be there"
    for url, keys in sorted(retained.holding((), barred).items()):
        yield f"{shelf.key(url)} holds personal data or erased audio in {counted(len(keys), 'sample')}: {min(keys)}"


def _against_lineage(store: Store, shelf: Shelf, shard: Shard, rows: Sequence[Row]) -> str | None:
    members = defaultdict(list)
    for member in (member for found in store.catalogue.shards.read([shard.url]) for member in found.members):
        members[member.key].append(member)
    is_as_packed = members.keys() == {row.key for row in rows} and all(_is_true(row, members[row.key]) for row in rows)
    return None if is_as_packed or not members else f"{shelf.key(shard.url)} is not as the catalogue says"


def _is_true(row: Row, members: Sequence[Member]) -> bool:
    lengths = [member.num_samples for member in members]
    offsets, is_mixed = starts(lengths), any(member.protection.randomizes for member in members)
    return (
        (row.num_samples, list(row.seams)) == (offsets[-1] + lengths[-1], offsets[1:])
        and all((m.pool, m.disguised) == (row.pool, row.disguised) for m in members)
        and all(strictest(row.protection, member.protection) is member.protection for member in members)
        and (not is_mixed or (len(members) > 1 and row.split == "train" and not (row.recording_id or row.speaker_id)))
    )
