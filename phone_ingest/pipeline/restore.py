"""Makes a store from a backup, and carries out every later takedown before anything is served from it."""

from collections.abc import Iterator
from contextlib import suppress

from phone_ingest.errors import PhoneError
from phone_ingest.pipeline.backup import PRIVATE, Backup
from phone_ingest.pipeline.policy import record_policy
from phone_ingest.pipeline.release import withdraw
from phone_ingest.pipeline.revocation import revoked
from phone_ingest.pipeline.screening import screen
from phone_ingest.pipeline.splits import draw_of, save_draw
from phone_ingest.pipeline.standing import standings
from phone_ingest.pipeline.takedown import catch_up
from phone_ingest.records import Act, Area
from phone_ingest.release.lineage import Lineage, shards_of
from phone_ingest.release.shelf import Shelf
from phone_ingest.settings import Settings
from phone_ingest.store import layout
from phone_ingest.store.copying import copy_changed
from phone_ingest.store.objects import open_objects
from phone_ingest.store.store import Store


def restore(backup_url: str, store_url: str, settings: Settings, newest: str | None = None) -> Store:
    """`newest` is where the latest takedowns are, if that is not where backups were last made."""
    backup, target = _opened(backup_url), open_objects(store_url)
    witnesses = list(_witnesses(backup, newest))
    if not target.exists(layout.RESTORING) and any(next(target.keys(f), None) for f in (*PRIVATE, *Area)):
        raise PhoneError(f"{target.url} is not empty: restore to a new place")
    target.write(layout.RESTORING, backup.objects.read(backup.marker))
    target.write(layout.SECRET, backup.objects.read(layout.SECRET))
    for folder in (layout.CATALOGUE, *Area):  # as an earlier try left them
        target.delete(list(target.keys(folder)))
    copy_changed(backup.objects, target, PRIVATE)

    store = Store(store_url, marker=layout.RESTORING)
    record_policy(store, settings)
    with target.lock():
        # A trial restore must not take over the backup.
        Backup(serial=Backup.read(store).serial).write(store)
        for witness in witnesses:
            _learn_from(witness, store)
        # The backup may have been cut short between a takedown's receipt and its erasing.
        reopened = [takedown.model_copy(update={"finished_at": None}) for takedown in store.catalogue.takedowns.read()]
        store.catalogue.takedowns.put(reopened)
        barred = set(_files_with_barred_audio(store, backup))
    copy_changed(backup.objects, target, Area, lambda key, _: key not in barred)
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
            lost.catalogue.takedowns.read()
            lost.catalogue.decisions.read()
            lost.catalogue.recordings.read()
            yield lost


def _learn_from(witness: Store, store: Store) -> None:
    known = {takedown.id for takedown in store.catalogue.takedowns.read()}
    store.catalogue.takedowns.put([later for later in witness.catalogue.takedowns.read() if later.id not in known])
    store.catalogue.decisions.put([d for d in witness.catalogue.decisions.read() if d.act in (Act.REFUSED, Act.LIFTED)])
    if (draw := draw_of(witness)).is_frozen:
        save_draw(store, draw)
    theirs = {recording.id: recording for recording in witness.catalogue.recordings.read()}
    restated = [
        ours.model_copy(update={"is_gone": later.is_gone, "rights": later.rights, "stated_at": later.stated_at})
        for ours in store.catalogue.recordings.read()
        if (later := theirs.get(ours.id, ours)) != ours and later.stated_at >= ours.stated_at
    ]
    store.catalogue.recordings.put(restated)


def _files_with_barred_audio(store: Store, backup: Store) -> Iterator[str]:
    catch_up(store)
    screen(store)
    by_id = {standing.recording.id: standing for standing in standings(store)}
    for shelf in (Shelf(backup.objects, area) for area in Area):
        leaving = revoked(Lineage(store.catalogue), by_id, shelf.area)
        for shard in (shard for shard in shards_of(shelf.retained()) if shard.url in leaving):
            yield from map(shelf.key, (shard.url, shard.metadata))
