"""Brings both areas into line with the catalogue: takes out what lost its right, and adds what is new."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from phone_ingest.errors import PhoneError
from phone_ingest.pipeline.policy import record_policy
from phone_ingest.pipeline.samples import pieces_of
from phone_ingest.pipeline.standing import Standing, standings
from phone_ingest.records import Area, now
from phone_ingest.release.lineage import Placement, placements, untraced
from phone_ingest.release.packing import Packer, kind_of
from phone_ingest.release.schema import Manifest, Shard
from phone_ingest.release.shelf import RETAINED, Shelf, content_path
from phone_ingest.rights.credits import credits_text
from phone_ingest.settings import Settings
from phone_ingest.store.objects import ConfirmLock
from phone_ingest.store.store import Store
from phone_ingest.timeline import samples

# Clips are shuffled within a group, so taking one recording out rewrites only that group's shards.
MIXING_GROUP = samples(200 * 3600)


def release(store: Store, settings: Settings) -> None:
    """A run that changes nothing makes no new version."""
    try:
        record_policy(store, settings)
    except PhoneError:
        withdraw(store, settings)
        raise
    with _publishers(store, settings) as publishers:
        for publisher in publishers:
            publisher.publish()


def withdraw(store: Store, settings: Settings) -> None:
    """Only take out what has lost its right. A mistake in the settings is raised afterwards."""
    try:
        record_policy(store, settings)
    finally:
        with _publishers(store, settings) as publishers:
            for publisher in publishers:
                publisher.withdraw()


@contextmanager
def _publishers(store: Store, settings: Settings) -> Iterator[list["_Publisher"]]:
    with store.objects.lock() as confirm_lock:
        by_id = {standing.recording.id: standing for standing in standings(store)}
        packers = (
            Packer(Shelf(store.objects, a), store.catalogue.shards, round(settings.shard_mb * 1e6)) for a in Area
        )
        yield [_Publisher(store, packer, by_id, confirm_lock) for packer in packers]


def has_lost_its_right(placement: Placement, standing: Standing | None) -> bool:
    return standing is None or (standing.ruling.pool, standing.ruling.license) != (placement.pool, placement.license)


class _Publisher:
    def __init__(self, store: Store, packer: Packer, by_id: dict[str, Standing], confirm_lock: ConfirmLock) -> None:
        self._store, self._packer, self._by_id, self._confirm_lock = store, packer, by_id, confirm_lock
        self._shelf = packer.shelf
        self._rewritten: dict[Shard, list[Shard]] = {}

    def publish(self) -> None:
        history = self.withdraw()
        latest = history[-1] if history else None
        wanted = {s.edition: s for s in self._by_id.values() if s.belongs_in(self._shelf.area)}
        placed = placements(self._store.catalogue, history[-1:])

        shards = self._without([p for p in placed if p.edition not in wanted], latest.shards if latest else ())
        present = {placement.edition for placement in placed}
        shards = self._with([standing for edition, standing in wanted.items() if edition not in present], shards)
        credits = credits_text(standing.ruling.credit for standing in wanted.values()).encode()
        if not latest or (tuple(shards), content_path("credits", credits, ".txt")) != (latest.shards, latest.credits):
            version = latest.version + 1 if latest else 1
            history.append(Manifest(version=version, created=now(), **self._contents(shards, credits)))
            self._confirm_lock()
            self._shelf.save(history[-1], as_latest=True)
            self._shelf.sweep(history[-RETAINED:])

    def withdraw(self) -> list[Manifest]:
        """Revise every retained release that holds audio with no right to be there, and return them all."""
        history = self._shelf.retained()
        placed = placements(self._store.catalogue, history)
        analysed = {id for id, standing in self._by_id.items() if standing.outcome}
        if untraced(history, placed) or not analysed.issuperset(p.recording for p in placed):
            # Going on would take the unknown audio out, or pack it a second time.
            raise PhoneError(
                f"{self._shelf.area}/ holds clips that the catalogue does not know: restore private/catalogue"
            )
        revoked = [p for p in placed if has_lost_its_right(p, self._by_id.get(p.recording))]
        for index, manifest in enumerate(history):
            shards = self._without(revoked, manifest.shards)
            if tuple(shards) != manifest.shards:
                urls = {shard.url for shard in manifest.shards}
                staying = {p.recording for p in placed if urls.intersection(p.urls)} - {p.recording for p in revoked}
                credits = credits_text(self._by_id[recording].ruling.credit for recording in staying).encode()
                history[index] = manifest.model_copy(update={"revised": now(), **self._contents(shards, credits)})
                self._confirm_lock()
                self._shelf.save(history[index], as_latest=index == len(history) - 1)
        self._rewritten.clear()
        self._confirm_lock()
        self._shelf.sweep(history)
        return history

    def _without(self, leaving: Sequence[Placement], shards: Sequence[Shard]) -> list[Shard]:
        editions, affected = {p.edition for p in leaving}, {url for p in leaving for url in p.urls}
        for shard in shards:
            if shard.url in affected and shard not in self._rewritten:
                staying = (piece for piece in self._packer.unpack(shard) if piece.member.edition not in editions)
                self._rewritten[shard] = self._packer.pack(staying)
        return [kept for shard in shards for kept in self._rewritten.get(shard, [shard])]

    def _with(self, arriving: Sequence[Standing], shards: list[Shard]) -> list[Shard]:
        for group in _mixing_groups(arriving):
            pieces = pieces_of(self._store, group)
            # Small shards join the new clips, so that nightly leftovers do not pile up.
            kinds = {kind_of(piece.sample) for piece in pieces}
            small = [s for s in shards if kind_of(s) in kinds and s.size < 0.4 * self._packer.shard_bytes]
            pieces += [piece for shard in small for piece in self._packer.unpack(shard)]
            shards = [shard for shard in shards if shard not in small] + self._packer.pack(pieces)
        return shards

    def _contents(self, shards: Sequence[Shard], credits: bytes) -> dict[str, Any]:
        return {
            "shards": tuple(shards),
            "metadata": tuple(shard.metadata for shard in shards),
            "credits": self._shelf.add("credits", credits, ".txt"),
        }


def _mixing_groups(arriving: Sequence[Standing]) -> Iterator[list[Standing]]:
    group: list[Standing] = []
    filled = 0
    for standing in arriving:
        group.append(standing)
        filled += standing.num_samples
        if filled >= MIXING_GROUP or standing is arriving[-1]:
            yield group
            group, filled = [], 0
