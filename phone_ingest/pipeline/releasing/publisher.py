"""Edits the releases of one area: takes out what lost its right, drafts the next, and publishes it."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from phone_ingest.errors import PhoneError
from phone_ingest.pipeline.judging.ledger import Ledger
from phone_ingest.pipeline.maintaining.audit import shard_problems
from phone_ingest.pipeline.maintaining.rebuilding import BeyondRepair, Rebuilder
from phone_ingest.pipeline.releasing.mixes import mixed
from phone_ingest.pipeline.releasing.revocation import removed_list, revoked
from phone_ingest.pipeline.releasing.samples import pieces_of
from phone_ingest.pipeline.splitting.splits import draw_name
from phone_ingest.records import now
from phone_ingest.release.balance import UNKNOWN
from phone_ingest.release.documents import documented
from phone_ingest.release.drafts import Draft, DraftShelf
from phone_ingest.release.lineage import Lineage, shards_of
from phone_ingest.release.packing import Packer, kind_of
from phone_ingest.release.schema import Changes, Manifest, Shard
from phone_ingest.release.shelf import Damaged, Shelf, content_path
from phone_ingest.rights.credits import credits_text
from phone_ingest.settings import Settings
from phone_ingest.store.database import tuples
from phone_ingest.store.objects import ConfirmLock, Missing
from phone_ingest.store.store import Store
from phone_ingest.timeline import Span, samples

# Clips are shuffled within a group, so taking one recording out rewrites only that group's shards.
MIXING_GROUP = samples(200 * 3600)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Publisher:
    """Its caller holds the lock."""

    ledger: Ledger
    shelf: Shelf
    settings: Settings
    confirm_lock: ConfirmLock

    @property
    def store(self) -> Store:
        return self.ledger.store

    def withdraw(self) -> None:
        """Revise every retained release that holds audio with no right to be there."""
        history, packer = self.shelf.retained(), self._packer(self.shelf)
        self.check_catalogue(Lineage(self.store.catalogue, shards_of(history)))
        leaving = revoked(self.ledger, Lineage.ever_in(self.store.catalogue, self.shelf.area))
        rewritten, broken = _rewritten(packer, shards_of(history), leaving)
        rewritten |= self._rebuilt(broken) if broken else {}
        for index, manifest in reversed(list(enumerate(history))):
            if rewritten.keys() & manifest.shards:
                fields = manifest.model_dump(exclude={"shards", "documents", "revised"})
                shards = _replacing(manifest.shards, rewritten)
                history[index] = self.manifest(self.shelf, shards, revised=now(), **fields)
                self.confirm_lock()
                self.shelf.save(history[index], as_latest=index == len(history) - 1)
        self.confirm_lock()
        self.shelf.sweep(history)
        draft = (aside := DraftShelf.over(self.shelf)).draft()
        if not draft or draft.follows != self.shelf.latest() or leaving.keys() & draft.manifest.files:
            aside.discard()
        if history:
            self.shelf.copy_documents(history[-1])
            self.shelf.list_removed(removed_list(self.store, self.shelf, leaving))

    def pack(self) -> None:
        """Draft the next release, unless it would be the same as the latest."""
        latest, packer = self.shelf.latest(), self._packer(aside := DraftShelf.over(self.shelf))
        aside.discard()
        before = latest.shards if latest else ()
        lineage = Lineage(self.store.catalogue, before)
        sql = "SELECT edition FROM placed EXCEPT SELECT edition FROM entries WHERE area = $area"
        outdated = self.ledger.query(sql, placed=lineage.lengths, area=self.shelf.area.value)[0].to_pylist()
        rewritten, broken = _rewritten(packer, before, lineage.holding(outdated, {}))
        shards = self._with_what_is_missing(packer, _replacing([s for s in before if s not in broken], rewritten))

        credits = content_path("credits", self._credits(Lineage(self.store.catalogue, shards).placements), ".txt")
        draw = self.store.catalogue.draw()
        stated = {"credits": credits, "splits": draw.firmness, "draw": draw_name(self.store, draw)}
        if not latest or tuple(shards) != before or latest.model_dump(include=set(stated)) != stated:
            manifest = self.manifest(
                aside,
                shards,
                version=latest.version + 1 if latest else 1,
                created=now(),
                changes=self._changes(set(before), set(shards)),
                homepage=self.settings.homepage or (latest and latest.homepage),
                **stated,
            )
            aside.keep(Draft(manifest=manifest, follows=latest))

    def verify(self) -> None:
        if draft := (aside := DraftShelf.over(self.shelf)).draft():
            for lost in sorted((draft.manifest.files & aside.published) - self.shelf.paths()):
                raise PhoneError(f"the new release is not published, since {self.shelf.key(lost)} is missing")
            new = [shard for shard in draft.manifest.shards if shard.url not in aside.published]
            for problem in shard_problems(self.ledger.facts, aside, new, self.settings.cores):
                raise PhoneError(f"the new release is not published, since {problem}")

    def publish(self) -> None:
        if draft := (aside := DraftShelf.over(self.shelf)).draft():
            aside.copy_to(self.shelf, draft)
            self.confirm_lock()
            self.shelf.save(draft.manifest, as_latest=True)
            self.shelf.copy_documents(draft.manifest)
            aside.discard()
            self.shelf.sweep(self.shelf.retained())
            ever_revoked = revoked(self.ledger, Lineage.ever_in(self.store.catalogue, self.shelf.area))
            self.shelf.list_removed(removed_list(self.store, self.shelf, ever_revoked))

    def _rebuilt(self, broken: Sequence[Shard]) -> dict[Shard, list[Shard]]:
        """A tagged release cannot get its clips back from a later one, so they are not given up lightly."""
        rebuilt = {}
        for shard, result in Rebuilder.of(self.ledger, self.shelf, broken, self.confirm_lock).rebuild(broken):
            if isinstance(result, BeyondRepair):
                log.warning("All of %s goes, since it cannot be rebuilt: %s", shard.url, result)
            rebuilt[shard] = [] if isinstance(result, BeyondRepair) else result
        return rebuilt

    def _packer(self, shelf: Shelf) -> Packer:
        return Packer(shelf, self.store.catalogue.shards, round(self.settings.shard_mb * 1e6))

    def check_catalogue(self, lineage: Lineage) -> None:
        sql = "SELECT recording FROM placed EXCEPT SELECT id FROM entries WHERE analysis IS NOT NULL"
        if lineage.untraced() or len(self.ledger.query(sql, placed=lineage.placements)):
            # Going on would take the unknown audio out, or pack it a second time.
            raise PhoneError(
                f"{self.shelf.area}/ holds clips that the catalogue does not know: restore private/catalogue"
            )

    def _with_what_is_missing(self, packer: Packer, shards: list[Shard]) -> list[Shard]:
        lineage = Lineage(self.store.catalogue, shards)
        sql = """
            SELECT id, edition, coalesce(samples, 0) AS packed, releasable_samples - packed AS missing
            FROM entries LEFT JOIN placed USING (edition) WHERE area = $area AND missing > 0 ORDER BY added_at, origin
        """
        short = tuples(self.ledger.query(sql, placed=lineage.lengths, area=self.shelf.area.value))
        present = defaultdict[str, set[Span]](set)
        for edition, _, span in lineage.spans("edition", [edition for _, edition, packed, _ in short if packed]):
            present[edition].add(span)

        for ids in _mixing_groups({id: missing for id, *_, missing in short}):
            group = self.ledger.standings(ids)
            pieces = mixed(self.store, pieces_of(self.store, group, present), group)
            # Small shards join the new clips, so that nightly leftovers do not pile up.
            kinds = {kind_of(piece.sample) for piece in pieces}
            small = [s for s in shards if kind_of(s) in kinds and s.size < 0.4 * packer.shard_bytes]
            pieces += [piece for shard in small for piece in packer.unpack(shard)]
            shards = [shard for shard in shards if shard not in small] + packer.pack(pieces)
        return shards

    def _credits(self, placed: pa.Table) -> bytes:
        lines = self.ledger.values("credit", "id IN (SELECT recording FROM placed)", placed=placed)
        return credits_text(lines).encode()

    def manifest(self, shelf: Shelf, shards: Sequence[Shard], **fields: Any) -> Manifest:
        placed = Lineage(self.store.catalogue, shards).placements
        sql = """
            SELECT kind, style, coalesce(p.license, 'none'), p.protection, sum(samples)::BIGINT
            FROM placed p JOIN entries ON id = recording GROUP BY ALL ORDER BY ALL
        """
        composition = {heading: Counter[str]() for heading in ("Source", "Style", "Licence", "Protection")}
        for *values, count in tuples(self.ledger.query(sql, placed=placed)):
            for counts, value in zip(composition.values(), values, strict=True):
                counts[value or UNKNOWN] += count
        contents = {
            "shards": shards,
            "metadata": [shard.metadata for shard in shards],
            "credits": shelf.add("credits", self._credits(placed), ".txt"),
        }
        return documented(shelf, Manifest(**fields | contents), composition)

    def _changes(self, before: Set[Shard], after: Set[Shard]) -> Changes:
        old, new = (Lineage(self.store.catalogue, shards).kinds() for shards in (before - after, after - before))
        moved = sum(old[key] != new[key] for key in old.keys() & new.keys())
        return Changes(added=len(new.keys() - old.keys()), removed=len(old.keys() - new.keys()), moved=moved)


def _rewritten(
    packer: Packer, shards: Iterable[Shard], leaving: Mapping[str, set[str]]
) -> tuple[dict[Shard, list[Shard]], list[Shard]]:
    """What takes the place of each that loses samples, and those of them that are broken."""
    rewritten, broken = {}, []
    for shard in (shard for shard in shards if shard.url in leaving):
        try:
            rewritten[shard] = packer.pack(p for p in packer.unpack(shard) if p.sample.key not in leaving[shard.url])
        except (Missing, Damaged) as error:
            log.warning("%s, so its clips are packed again from their recordings", error)
            broken.append(shard)
    return rewritten, broken


def _replacing(shards: Sequence[Shard], rewritten: Mapping[Shard, list[Shard]]) -> list[Shard]:
    return [kept for shard in shards for kept in rewritten.get(shard, [shard])]


def _mixing_groups(missing: Mapping[str, int]) -> Iterator[list[str]]:
    group: list[str] = []
    filled = 0
    for recording, count in missing.items():
        group.append(recording)
        filled += count
        if filled >= MIXING_GROUP:
            yield group
            group, filled = [], 0
    if group:
        yield group
