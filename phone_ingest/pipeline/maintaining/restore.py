"""Makes a store from a backup, and carries out every later takedown before anything is served from it."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from phone_ingest.errors import PhoneError
from phone_ingest.pipeline.judging.ledger import Ledger
from phone_ingest.pipeline.judging.policy import change_denied_at_desk, denied_at_desk, record_policy
from phone_ingest.pipeline.judging.screening import screen
from phone_ingest.pipeline.maintaining.backup import PRIVATE, Backup
from phone_ingest.pipeline.release import withdraw
from phone_ingest.pipeline.releasing.publisher import Publisher
from phone_ingest.pipeline.releasing.revocation import revoked
from phone_ingest.pipeline.takedown import catch_up
from phone_ingest.records import Act, Area
from phone_ingest.release.lineage import Lineage, shards_of
from phone_ingest.release.shelf import Shelf
from phone_ingest.settings import Settings
from phone_ingest.store import layout
from phone_ingest.store.copying import copy_changed
from phone_ingest.store.objects import Missing, open_objects
from phone_ingest.store.store import Store


@dataclass(frozen=True)
class _Quarantine(Shelf):
    """Keeps the files that hold barred audio in `private/`, until the rest of their clips are packed again."""

    barred: frozenset[str]

    def key(self, path: str) -> str:
        return f"{layout.DRAFTS}/barred/{path}" if path in self.barred else super().key(path)


def restore(backup_url: str, store_url: str, settings: Settings, newest: str | None = None) -> Store:
    """`newest` is where the latest takedowns are, if that is not where backups were last made."""
    backup, target = _opened(backup_url), open_objects(store_url)
    witnesses = list(_witnesses(backup, newest))
    if not target.exists(layout.RESTORING) and any(next(target.keys(f), None) for f in (*PRIVATE, *Area)):
        raise PhoneError(f"{target.url} is not empty: restore to a new place")
    target.write(layout.RESTORING, backup.objects.read(backup.marker))
    target.write(layout.SECRET, backup.objects.read(layout.SECRET))
    for folder in (layout.CATALOGUE, layout.DRAFTS, *Area):  # as an earlier try left them
        target.delete(list(target.keys(folder)))
    copy_changed(backup.objects, target, PRIVATE)

    store = Store(store_url, marker=layout.RESTORING)
    record_policy(store, settings)
    with target.lock() as confirm_lock:
        # A trial restore must not take over the backup.
        Backup(serial=Backup.read(store).serial).write(store)
        for witness in witnesses:
            _learn_from(witness, store)
        # The backup may have been cut short between a takedown's receipt and its erasing.
        reopened = [takedown.model_copy(update={"finished_at": None}) for takedown in store.catalogue.takedowns.read()]
        store.catalogue.takedowns.put(reopened)
        ledger = catch_up(screen(store))
        for area in Area:
            shelf = _restored_shelf(ledger, Shelf(backup.objects, area))
            Publisher(ledger, shelf, settings, confirm_lock).withdraw()
            target.delete(map(shelf.key, shelf.barred))
    withdraw(store, settings)
    target.copy(layout.RESTORING, layout.MARKER)
    target.delete([layout.RESTORING])
    return Store(store_url)


def _opened(url: str) -> Store:
    """A copy that was made by other means has a store's marker."""
    return Store(url, marker=layout.BACKUP if open_objects(url).exists(layout.BACKUP) else layout.MARKER)


def _witnesses(backup: Store, newest: str | None) -> Iterator[Store]:
    known = Backup.read(backup)
    try:
        if not (url := newest or known.url):
            raise PhoneError("`phone-ingest backup` did not make this copy")
        witness = _opened(url)
    except PhoneError as error:
        raise PhoneError(
            f"cannot tell what has been taken down since: {error}. Name the newest backup or store with --newest"
        ) from error
    if witness.pseudonym() != backup.pseudonym():
        raise PhoneError(f"{url} belongs to another store")
    yield witness
    with suppress(PhoneError):  # the store itself, if anything is left of it
        if known.of and (lost := Store(known.of)).pseudonym() == backup.pseudonym():
            for table in (lost.catalogue.takedowns, lost.catalogue.decisions, lost.catalogue.recordings):
                table.read()
            yield lost


def _learn_from(witness: Store, store: Store) -> None:
    known = {takedown.id for takedown in store.catalogue.takedowns.read()}
    store.catalogue.takedowns.put([later for later in witness.catalogue.takedowns.read() if later.id not in known])
    store.catalogue.decisions.put([d for d in witness.catalogue.decisions.read() if d.act in (Act.REFUSED, Act.LIFTED)])
    with suppress(PhoneError):  # a damaged store's takedowns count even if these are lost
        if (draw := witness.catalogue.draw()).is_frozen:
            store.catalogue.put_draw(draw)
        store.catalogue.exports.put(witness.catalogue.exports.read())
        if denied := denied_at_desk(witness):
            change_denied_at_desk(store, denied)
    theirs = {recording.id: recording for recording in witness.catalogue.recordings.read()}
    restated = [
        ours.model_copy(update={"is_gone": later.is_gone, "rights": later.rights, "stated_at": later.stated_at})
        for ours in store.catalogue.recordings.read()
        if (later := theirs.get(ours.id, ours)) != ours and later.stated_at >= ours.stated_at
    ]
    store.catalogue.recordings.put(restated)


def _restored_shelf(ledger: Ledger, copy: Shelf) -> _Quarantine:
    store, leaving = ledger.store, revoked(ledger, Lineage.ever_in(ledger.store.catalogue, copy.area))
    barred = {path for s in shards_of(copy.retained()) if s.url in leaving for path in (s.url, s.metadata)}
    shelf, keys = _Quarantine(store.objects, copy.area, frozenset(barred)), set(map(copy.key, barred))
    copy_changed(copy.objects, store.objects, [copy.area], lambda key, _: key not in keys)
    for path in barred:
        with suppress(Missing), copy.objects.open(copy.key(path)) as file:
            store.objects.write(shelf.key(path), file)
    return shelf
