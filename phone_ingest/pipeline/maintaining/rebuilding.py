"""Makes broken shards again, from what is left of them, the lineage, the bundles and the originals."""

import os
import tarfile
import tempfile
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import BinaryIO, Self

from phone_ingest.errors import PhoneError
from phone_ingest.pipeline.judging.ledger import Ledger
from phone_ingest.pipeline.judging.standing import Standing
from phone_ingest.pipeline.judging.tombstones import Tombstones
from phone_ingest.pipeline.maintaining.bundles import Wanted, flacs_of
from phone_ingest.pipeline.releasing.mixes import joined, true_of_all
from phone_ingest.pipeline.releasing.revocation import revoked
from phone_ingest.pipeline.releasing.samples import pieces_of
from phone_ingest.records import Analysis, Member, ShardLineage
from phone_ingest.release.lineage import Lineage
from phone_ingest.release.packing import Piece, packed, sample_of, spread, whole_of
from phone_ingest.release.schema import Sample, Shard
from phone_ingest.release.shelf import Damaged, Shelf, check_content
from phone_ingest.store.objects import ConfirmLock, Missing
from phone_ingest.store.store import Store
from phone_ingest.timeline import Span

# About a mixing group: its shards share their recordings, which are then fetched once.
SHARDS_AT_ONCE = 24


class BeyondRepair(PhoneError):
    """What it would be made from is lost too."""


@dataclass
class _Spool:
    """FLACs on local disk, by a sample's key or by a fragment."""

    file: BinaryIO
    places: dict[str | Member, tuple[int, int]] = field(default_factory=dict)

    def add(self, name: str | Member, flac: bytes) -> None:
        self.places[name] = self.file.tell(), self.file.write(flac)

    def read(self, name: str | Member) -> bytes:
        offset, size = self.places[name]
        self.file.flush()
        return os.pread(self.file.fileno(), size, offset)


@dataclass
class _Plan:
    """What a shard should hold, by key. What has lost its right is not in it."""

    shard: Shard
    members: dict[str, list[Member]]
    samples: dict[str, Sample] = field(default_factory=dict)
    """In their order in the tar."""
    crcs: dict[str, int] = field(default_factory=dict)
    """Where the shard's own files still tell."""
    spooled: dict[str, str] = field(default_factory=dict)
    """The names of the FLACs that were saved from its tar."""


@dataclass(frozen=True)
class Rebuilder:
    """Its caller holds the lock."""

    store: Store
    shelf: Shelf
    by_id: Mapping[str, Standing]
    leaving: Mapping[str, Collection[str]]
    """The keys that may not come back, by shard."""
    confirm_lock: ConfirmLock

    @classmethod
    def of(cls, ledger: Ledger, shelf: Shelf, shards: Collection[Shard], confirm_lock: ConfirmLock) -> Self:
        lineage = Lineage(ledger.store.catalogue, shards)
        held = ledger.standings(set(lineage.placements["recording"].to_pylist()))
        return cls(ledger.store, shelf, {s.recording.id: s for s in held}, revoked(ledger, lineage), confirm_lock)

    def rebuild(self, shards: Sequence[Shard]) -> Iterator[tuple[Shard, list[Shard] | BeyondRepair]]:
        """Each with what takes its place, which is itself if it came out the same, or with why nothing can."""
        for start in range(0, len(shards), SHARDS_AT_ONCE):
            with tempfile.TemporaryFile() as file:
                spool, plans = _Spool(file), []
                for shard in shards[start : start + SHARDS_AT_ONCE]:
                    try:
                        plans.append(self._plan(shard, spool))
                    except BeyondRepair as error:
                        yield shard, error
                lost = self._gather(plans, spool)
                for plan in plans:
                    try:
                        yield plan.shard, self._write(plan, spool, lost)
                    except BeyondRepair as error:
                        yield plan.shard, error

    def _plan(self, shard: Shard, spool: _Spool) -> _Plan:
        listed = [member for lineage in self.store.catalogue.shards.read([shard.url]) for member in lineage.members]
        if not listed or not all((known := self.by_id.get(member.recording)) and known.outcome for member in listed):
            raise BeyondRepair("the catalogue does not know what it held")
        plan = _Plan(shard, defaultdict(list))
        for member in (member for member in listed if member.key not in self.leaving.get(shard.url, ())):
            plan.members[member.key].append(member)
        for sample, crc, flac in self._remains(shard):
            if sample.key in plan.members:
                plan.samples[sample.key], plan.crcs[sample.key] = sample, crc
                if flac:
                    spool.add(plan.spooled.setdefault(sample.key, f"{shard.url}/{sample.key}"), flac)
        if plan.samples.keys() != plan.members.keys():
            plan.samples = {sample.key: sample for sample in self._from_the_catalogue(plan)}
        return plan

    def _remains(self, shard: Shard) -> Iterator[tuple[Sample, int, bytes | None]]:
        """What its own two files still hold: each sample, its FLAC's checksum, and the FLAC if that is sound."""
        rows, key = [], self.shelf.key(shard.url)
        with suppress(Missing, Damaged):
            rows = self.shelf.rows(shard)
        try:
            file = self.store.objects.open(key)
        except Missing:
            yield from ((sample_of(row), row.crc32, None) for row in rows)
            return
        with file, suppress(Damaged):
            for row in rows:
                flac = os.pread(file.fileno(), row.size, row.offset)
                yield sample_of(row), row.crc32, flac if zlib.crc32(flac) == row.crc32 else None
            if not rows:
                check_content(key, file)
                yield from _contents(file)

    def _from_the_catalogue(self, plan: _Plan) -> list[Sample]:
        """As they would be packed today."""
        members = [member for some in plan.members.values() for member in some]
        group = [self.by_id[id] for id in {member.recording for member in members}]
        today = {self._place(piece.members[0]): piece.sample for piece in pieces_of(self.store, group, {})}
        for member in (member for member in members if self._place(member) not in today):
            raise BeyondRepair(f"its metadata is lost too, and {self._origin(member)} is no longer cut as it was")
        parts = {key: [today[self._place(member)] for member in some] for key, some in plan.members.items()}
        samples = {key: some[0].model_copy(update={"split": plan.shard.split}) for key, some in parts.items()}
        for keys in _mixed_together(plan.members):
            shared = true_of_all([part for key in keys for part in parts[key]])
            samples |= {key: Sample(key=key, **shared, **joined(parts[key])) for key in keys}
        return [piece.sample for piece in spread([Piece(samples[key], (), ()) for key in sorted(samples)])]

    def _gather(self, plans: Sequence[_Plan], spool: _Spool) -> dict[Member, str]:
        """Fetch each recording once. Returns why the fragments that are not to be had are not."""
        by_content, tombstones = defaultdict(list), Tombstones(self.store)
        for plan in plans:
            for member in (member for key in plan.members.keys() - plan.spooled.keys() for member in plan.members[key]):
                by_content[self._place(member)[0]].append(member)
        lost: dict[Member, str] = {}
        for analysis in self.store.catalogue.analyses.stream_as(Analysis, list(by_content)):
            members = by_content[analysis.content]
            wanted = [Wanted(Span(m.start, m.end), m.protection, m.disguised) for m in members]
            try:
                flacs = flacs_of(self.store, analysis, wanted, tombstones.is_cut(analysis.content))
                for member, flac in zip(members, flacs, strict=True):
                    spool.add(member, flac)
            except (Missing, Damaged) as error:
                lost |= dict.fromkeys(members, f"{self._origin(members[0])} cannot be cut again, as {error}")
        return lost

    def _write(self, plan: _Plan, spool: _Spool, lost: Mapping[Member, str]) -> list[Shard]:
        if not plan.samples:
            return []
        doubtful = list[Member]()

        def flac_of(key: str) -> bytes:
            if key in plan.spooled:
                return spool.read(plan.spooled[key])
            for member in (member for member in plan.members[key] if member in lost):
                raise BeyondRepair(lost[member])
            if zlib.crc32(flac := whole_of([spool.read(member) for member in plan.members[key]])) != plan.crcs.get(key):
                doubtful.extend(m for m in plan.members[key] if m.edition != self.by_id[m.recording].edition)
            return flac

        with packed((sample, flac_of(key)) for key, sample in plan.samples.items()) as (shard, tar, parquet):
            # A sample may differ from the lost one only by being what a release would pack today.
            if shard.url != plan.shard.url and doubtful:
                raise BeyondRepair(f"it comes out differently, since {self._origin(doubtful[0])} has changed")
            if shard.url != plan.shard.url:
                members = tuple(member for some in plan.members.values() for member in some)
                self.store.catalogue.shards.put([ShardLineage(url=shard.url, members=members)])
            self.confirm_lock()
            self.store.objects.write(self.shelf.key(shard.url), tar)
        self.store.objects.write(self.shelf.key(shard.metadata), parquet)
        return [shard]

    def _place(self, member: Member) -> tuple[str, int, int, bool]:
        return self.by_id[member.recording].recording.content or "", member.start, member.end, member.disguised

    def _origin(self, member: Member) -> str:
        return self.by_id[member.recording].recording.origin


def _contents(file: BinaryIO) -> Iterator[tuple[Sample, int, bytes]]:
    with tarfile.open(fileobj=file) as tar:
        for entry in tar:
            data = os.pread(file.fileno(), entry.size, entry.offset_data)
            if entry.name.endswith(".flac"):
                flac = data
            elif entry.name.endswith(".json"):
                yield Sample.model_validate_json(data), zlib.crc32(flac), flac


def _mixed_together(members: Mapping[str, Sequence[Member]]) -> list[list[str]]:
    """The keys of randomized samples, by the batch that they were mixed in: those that share recordings."""
    batches: list[tuple[set[str], list[str]]] = []
    for key, some in ((key, some) for key, some in members.items() if some[0].protection.randomizes):
        recordings = {member.recording for member in some}
        linked = [batch for batch in batches if batch[0] & recordings]
        batches = [batch for batch in batches if not batch[0] & recordings]
        batches.append((recordings.union(*(b[0] for b in linked)), [key, *(k for b in linked for k in b[1])]))
    return [keys for _, keys in batches]
