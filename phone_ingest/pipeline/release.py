"""Brings both areas into line with the catalogue: takes out what lost its right, and adds what is new."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from phone_ingest.errors import PhoneError
from phone_ingest.pipeline.erasure import erase_what_is_due
from phone_ingest.pipeline.mixes import mixed
from phone_ingest.pipeline.policy import record_policy
from phone_ingest.pipeline.revocation import removed_list, revoked
from phone_ingest.pipeline.samples import pieces_of
from phone_ingest.pipeline.screening import screen
from phone_ingest.pipeline.standing import Standing, standings
from phone_ingest.pipeline.takedown import catch_up
from phone_ingest.records import Area, now
from phone_ingest.release.lineage import Lineage, shards_of
from phone_ingest.release.packing import Packer, kind_of
from phone_ingest.release.schema import Manifest, Shard
from phone_ingest.release.shelf import RETAINED, Damaged, Shelf, content_path
from phone_ingest.rights.credits import credits_text
from phone_ingest.settings import Settings
from phone_ingest.store.objects import ConfirmLock, Missing
from phone_ingest.store.store import Store
from phone_ingest.timeline import Span, samples

# Clips are shuffled within a group, so taking one recording out rewrites only that group's shards.
MIXING_GROUP = samples(200 * 3600)

log = logging.getLogger(__name__)


def release(store: Store, settings: Settings) -> None:
    """A run that changes nothing makes no new version."""
    try:
        record_policy(store, settings)
    except PhoneError:
        withdraw(store, settings)
        raise
    with store.objects.lock() as confirm_lock:
        for publisher in _after_withdrawing(store, settings, confirm_lock):
            publisher.publish()


def withdraw(store: Store, settings: Settings) -> None:
    """Only take out what must go, and finish any takedown. A mistake in the settings is raised afterwards."""
    try:
        record_policy(store, settings)
    finally:
        with store.objects.lock() as confirm_lock:
            _after_withdrawing(store, settings, confirm_lock)


def _after_withdrawing(store: Store, settings: Settings, confirm_lock: ConfirmLock) -> list["_Publisher"]:
    def publishers() -> list[_Publisher]:
        screen(store)
        by_id, size = {standing.recording.id: standing for standing in standings(store)}, round(settings.shard_mb * 1e6)
        packers = (Packer(Shelf(store.objects, area), store.catalogue.shards, size) for area in Area)
        return [_Publisher(store, packer, by_id, confirm_lock) for packer in packers]

    catch_up(store)
    # The releases go first: they are what others can see, and their lineage needs the catalogue's rows.
    for publisher in (current := publishers()):
        publisher.withdraw()
    return publishers() if erase_what_is_due(store, confirm_lock) else current


class _Publisher:
    def __init__(self, store: Store, packer: Packer, by_id: dict[str, Standing], confirm_lock: ConfirmLock) -> None:
        self._store, self._packer, self._by_id, self._confirm_lock = store, packer, by_id, confirm_lock
        self._shelf = packer.shelf

    def withdraw(self) -> None:
        """Revise every retained release that holds audio with no right to be there."""
        history = self._shelf.retained()
        self._check_catalogue(Lineage(self._store.catalogue, shards_of(history)))
        leaving = revoked(Lineage(self._store.catalogue), self._by_id, self._shelf.area)
        rewritten = self._rewritten(shards_of(history), leaving)
        for index, manifest in reversed(list(enumerate(history))):
            if rewritten.keys() & manifest.shards:
                contents = self._contents(_replacing(manifest.shards, rewritten))
                history[index] = manifest.model_copy(update={"revised": now(), **contents})
                self._confirm_lock()
                self._shelf.save(history[index], as_latest=index == len(history) - 1)
        self._confirm_lock()
        self._shelf.sweep(history)
        if history:
            self._shelf.list_removed(removed_list(self._store, self._shelf, leaving))

    def publish(self) -> None:
        history = self._shelf.retained()
        before = history[-1].shards if history else ()
        wanted = {s.edition: s for s in self._by_id.values() if s.belongs_in(self._shelf.area)}
        lineage = Lineage(self._store.catalogue, before)
        outdated = lineage.holding({p.edition for p in lineage.placements()} - wanted.keys(), {})
        shards = self._with_what_is_missing(wanted, _replacing(before, self._rewritten(set(before), outdated)))

        credits = content_path("credits", self._credits(shards), ".txt")
        if not history or (tuple(shards), credits) != (before, history[-1].credits):
            version = history[-1].version + 1 if history else 1
            history.append(Manifest(version=version, created=now(), **self._contents(shards)))
            self._confirm_lock()
            self._shelf.save(history[-1], as_latest=True)
            self._shelf.sweep(history[-RETAINED:])
            ever_revoked = revoked(Lineage(self._store.catalogue), self._by_id, self._shelf.area)
            self._shelf.list_removed(removed_list(self._store, self._shelf, ever_revoked))

    def _check_catalogue(self, lineage: Lineage) -> None:
        analysed = {id for id, standing in self._by_id.items() if standing.outcome}
        if lineage.untraced() or not analysed.issuperset(p.recording for p in lineage.placements()):
            # Going on would take the unknown audio out, or pack it a second time.
            raise PhoneError(
                f"{self._shelf.area}/ holds clips that the catalogue does not know: restore private/catalogue"
            )

    def _rewritten(self, shards: set[Shard], leaving: Mapping[str, set[str]]) -> dict[Shard, list[Shard]]:
        rewritten: dict[Shard, list[Shard]] = {}
        for shard in (shard for shard in shards if shard.url in leaving):
            try:
                staying = [piece for piece in self._packer.unpack(shard) if piece.sample.key not in leaving[shard.url]]
                rewritten[shard] = self._packer.pack(staying)
            except (Missing, Damaged) as error:
                log.warning("%s, so all of %s goes; the next release brings its other clips back", error, shard.url)
                rewritten[shard] = []
        return rewritten

    def _with_what_is_missing(self, wanted: Mapping[str, Standing], shards: list[Shard]) -> list[Shard]:
        lineage = Lineage(self._store.catalogue, shards)
        released = {placement.edition: placement.num_samples for placement in lineage.placements()}
        missing = {edition: s.releasable_samples - released.get(edition, 0) for edition, s in wanted.items()}
        missing = {edition: count for edition, count in missing.items() if count > 0}
        present = defaultdict[str, set[Span]](set)
        for edition, _, span in lineage.spans("edition", missing.keys()):
            present[edition].add(span)

        for editions in _mixing_groups(missing):
            group = [wanted[edition] for edition in editions]
            pieces = mixed(self._store, pieces_of(self._store, group, present), group)
            # Small shards join the new clips, so that nightly leftovers do not pile up.
            kinds = {kind_of(piece.sample) for piece in pieces}
            small = [s for s in shards if kind_of(s) in kinds and s.size < 0.4 * self._packer.shard_bytes]
            pieces += [piece for shard in small for piece in self._packer.unpack(shard)]
            shards = [shard for shard in shards if shard not in small] + self._packer.pack(pieces)
        return shards

    def _credits(self, shards: Sequence[Shard]) -> bytes:
        placed = Lineage(self._store.catalogue, shards).placements()
        return credits_text(self._by_id[placement.recording].ruling.credit for placement in placed).encode()

    def _contents(self, shards: Sequence[Shard]) -> dict[str, Any]:
        return {
            "shards": tuple(shards),
            "metadata": tuple(shard.metadata for shard in shards),
            "credits": self._shelf.add("credits", self._credits(shards), ".txt"),
        }


def _replacing(shards: Sequence[Shard], rewritten: Mapping[Shard, list[Shard]]) -> list[Shard]:
    return [kept for shard in shards for kept in rewritten.get(shard, [shard])]


def _mixing_groups(missing: Mapping[str, int]) -> Iterator[list[str]]:
    group: list[str] = []
    filled = 0
    for edition, count in missing.items():
        group.append(edition)
        filled += count
        if filled >= MIXING_GROUP:
            yield group
            group, filled = [], 0
    if group:
        yield group
