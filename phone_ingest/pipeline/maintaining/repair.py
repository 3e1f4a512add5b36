"""Mends what `verify` finds. Any step may be killed, and done again."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field

from phone_ingest.errors import PhoneError
from phone_ingest.pipeline.finding.indexing import index
from phone_ingest.pipeline.judging.policy import record_policy
from phone_ingest.pipeline.judging.screening import screen
from phone_ingest.pipeline.judging.tombstones import Tombstones
from phone_ingest.pipeline.maintaining.audit import verify
from phone_ingest.pipeline.maintaining.bundles import cut_again, wanted_for, write_bundle
from phone_ingest.pipeline.maintaining.rebuilding import BeyondRepair, Rebuilder
from phone_ingest.pipeline.release import withdraw
from phone_ingest.pipeline.releasing.publisher import Publisher
from phone_ingest.pipeline.takedown import catch_up
from phone_ingest.records import Analysis, Area, Outcome, now
from phone_ingest.release.integrity import broken_documents, broken_shards
from phone_ingest.release.lineage import Lineage
from phone_ingest.release.schema import LATEST, Manifest, Shard, manifest_path
from phone_ingest.release.shelf import Damaged, Shelf, content_path, is_whole
from phone_ingest.settings import Settings
from phone_ingest.store.objects import ConfirmLock, Missing
from phone_ingest.store.store import Store

Tell = Callable[[str], None]
"""Told of each thing as it is mended."""


def repair(store: Store, settings: Settings, tell: Tell = lambda line: None) -> list[str]:
    """Returns what is still wrong, and why."""
    record_policy(store, settings)
    reasons: dict[str, str] = {}
    with store.objects.lock() as confirm_lock:
        ledger = catch_up(screen(store))
        # Before withdrawing, which needs sound manifests.
        for area in Area:
            reasons |= _Mender(Publisher(ledger, Shelf(store.objects, area), settings, confirm_lock), tell).mend(
                settings.cores
            )

    # Any run finishes takedowns, renews the copies and sweeps up after a crash.
    routine = verify(store, settings.cores, lambda shard: False)
    withdraw(store, settings)
    lost_bundles = list(_mend_bundles(store, settings.cores, tell))
    left = verify(store, settings.cores)
    for problem in (problem for problem in routine if problem not in left):
        tell(problem)
    return [*(f"{problem}; {reasons[problem]}" if problem in reasons else problem for problem in left), *lost_bundles]


@dataclass(frozen=True)
class _Unwritten(Shelf):
    files: dict[str, bytes] = field(default_factory=dict)

    def add(self, folder: str, data: bytes, suffix: str) -> str:
        self.files[path := content_path(folder, data, suffix)] = data
        return path


class _Mender:
    """Of one area. Its caller holds the lock."""

    def __init__(self, publisher: Publisher, tell: Tell) -> None:
        self.publisher, self.tell = publisher, tell
        self.store, self.shelf, self.confirm_lock = publisher.store, publisher.shelf, publisher.confirm_lock

    def mend(self, threads: int) -> dict[str, str]:
        """Returns why a problem is beyond repair, by the words that `verify` has for it."""
        try:
            self._mend_latest()
            history = self.shelf.retained()
        except Damaged as error:
            advice = "copy it from a backup, or give that release up: delete it and run `phone-ingest release`"
            raise PhoneError(f"{error}. A manifest cannot be rebuilt, so {advice}") from error
        for path in self.shelf.strays(history):
            self.tell(self.shelf.set_aside(path))
        reasons = {
            f"{self.shelf.key(manifest_path(version))} is missing": f"copy it from a backup, or delete its tag {tag}"
            for tag, version in self.shelf.tags().items()
        }
        broken = broken_shards(self.shelf, dict.fromkeys(shard for old in history for shard in old.shards), threads)
        rebuilder, replaced = Rebuilder.of(self.publisher.ledger, self.shelf, broken, self.confirm_lock), {}
        for shard, result in rebuilder.rebuild(list(broken)):
            if isinstance(result, BeyondRepair):
                reasons[broken[shard]] = f"{result}. Copy it from a backup"
            elif result == [shard]:
                self.tell(f"{broken[shard]}; it was rebuilt byte for byte")
            else:
                replaced[shard] = result
        for manifest in reversed(history):
            self._mend_manifest(manifest, replaced, is_latest=manifest is history[-1])
        for shard, result in replaced.items():
            without = ", without the audio that has lost its right" if shard.url in rebuilder.leaving else ""
            outcome = f"it was rebuilt as {result[0].url}{without}" if result else "none of it may come back"
            self.tell(f"{broken[shard]}; {outcome}")
        return reasons

    def _mend_latest(self) -> None:
        """It and the newest numbered manifest are copies of each other."""
        if (latest := self._readable(LATEST)) and latest == self._readable(manifest_path(latest.version)):
            return
        newest, present = next(map(self._readable, self.shelf.manifest_paths()[-1:]), None), self.shelf.paths()
        if latest and newest and newest.version < latest.version and newest.created < latest.created:
            newest = None  # the copy is what is lost
        if not (copies := [*filter(None, (latest, newest))]):
            if any(path.startswith("shards/") for path in present):
                raise Damaged(f"{self.shelf.key(LATEST)} is missing or damaged, and so is its copy in releases/")
            return

        def credibility(copy: Manifest) -> tuple[object, ...]:
            return self._agrees_with_its_documents(copy), -len(copy.files - present), copy.revised or copy.created

        best = max(copies, key=credibility)
        self.confirm_lock()
        self.shelf.save(best, as_latest=True)
        self.tell(f"{self.shelf.key(LATEST)} or its copy was missing or damaged; both are now release {best.version}")

    def _readable(self, path: str) -> Manifest | None:
        with suppress(Damaged):
            return self.shelf.manifest(path)
        return None

    def _agrees_with_its_documents(self, manifest: Manifest) -> bool:
        """A manifest has no checksum, but its documents are named by theirs, and repeat what it says."""
        return self._described(manifest)[0] == manifest

    def _described(self, manifest: Manifest) -> tuple[Manifest, dict[str, bytes]]:
        """The manifest that its shards call for, and the documents that it names. Nothing is written."""
        aside, fields = (
            _Unwritten(self.shelf.objects, self.shelf.area),
            manifest.model_dump(exclude={"shards", "documents"}),
        )
        return self.publisher.manifest(aside, manifest.shards, **fields), aside.files

    def _mend_manifest(self, manifest: Manifest, replaced: Mapping[Shard, Sequence[Shard]], is_latest: bool) -> None:
        broken = broken_documents(self.shelf, manifest.files)
        shards = tuple(kept for shard in manifest.shards for kept in replaced.get(shard, [shard]))
        changes = {"shards": shards, "revised": now()} if shards != manifest.shards else {}
        if not (broken or changes):
            return
        self.publisher.check_catalogue(Lineage(self.store.catalogue, shards))
        revised, files = self._described(manifest.model_copy(update=changes))
        is_as_it_was = not changes and files.keys() >= set(broken)
        self.confirm_lock()
        for path in broken if is_as_it_was else files:
            self.store.objects.write(self.shelf.key(path), files[path])
        if not is_as_it_was:
            self.shelf.save(revised, as_latest=is_latest)
        for path in broken:
            outcome = "it was written again byte for byte" if path in files else "its release has a new one"
            self.tell(f"{self.shelf.key(path)} is missing or damaged; {outcome}")


def _mend_bundles(store: Store, threads: int, tell: Tell) -> Iterator[str]:
    """The next release may need any of them. Yields those that stay broken."""
    bundles = {o.content: o.bundle for o in store.catalogue.analyses.read_as(Outcome) if o.bundle}
    with ThreadPoolExecutor(threads) as pool:
        whole = dict(zip(bundles, pool.map(lambda key: is_whole(store.objects, key), bundles.values()), strict=True))
    if not (broken := [content for content in bundles if not whole[content]]):
        return
    with store.objects.lock() as confirm_lock:
        tombstones = Tombstones(store)
        being_erased = {
            cut.content for receipt in tombstones.receipts if not receipt.finished_at for cut in receipt.cuts
        }
        for analysis in store.catalogue.analyses.stream_as(Analysis, broken):
            if analysis.content in being_erased or analysis.bundle != bundles[analysis.content]:
                continue  # another run has got to it since
            try:
                _mend_bundle(store, analysis, tombstones.is_cut(analysis.content), confirm_lock)
            except (Missing, Damaged) as error:
                yield f"{analysis.bundle} is missing or damaged, and {error}. Copy either from a backup"
            else:
                tell(f"{analysis.bundle} is missing or damaged; its clips were cut again from the original")
        index(screen(store))


def _mend_bundle(store: Store, analysis: Analysis, is_silenced: bool, confirm_lock: ConfirmLock) -> None:
    flacs = cut_again(store, analysis, (wanted_for(analysis, clip) for clip in analysis.clips), is_silenced)
    confirm_lock()
    key, clips = write_bundle(store.objects, analysis.content, zip(analysis.clips, flacs, strict=True))
    if key != analysis.bundle:  # by another version of the encoder
        confirm_lock()
        store.catalogue.analyses.put([analysis.model_copy(update={"bundle": key, "clips": tuple(clips)})])
        store.objects.delete([analysis.bundle or ""])
