"""Keeps a copy of the store elsewhere. What is erased from the store is erased from the copy."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

from phone_ingest.errors import PhoneError, one_line
from phone_ingest.pipeline.upkeep import needed
from phone_ingest.records import Act, Area, Outcome, Receipt, Record, digest
from phone_ingest.store import layout
from phone_ingest.store.objects import Entry, Missing, Objects, open_objects
from phone_ingest.store.store import Store

THREADS = 8
PRIVATE = (*layout.BY_CONTENT, layout.CATALOGUE)
SERIAL = "private/backup.serial"
_NOTE = "backup"


class Backup(Record):
    """What a store remembers of its backup, so that a run from anywhere keeps it up."""

    url: str | None = None
    of: str | None = None
    serial: int = 0
    has_removals: str = ""
    """Names the takedowns and refusals that it has."""

    @staticmethod
    def read(store: Store) -> "Backup":
        return Backup.model_validate_json(store.catalogue.note(_NOTE) or "{}")

    def write(self, store: Store) -> None:
        store.catalogue.put_note(_NOTE, self.model_dump_json())


def back_up(store: Store, url: str) -> None:
    """Only what has changed is copied, and the store is held only for what changes meanwhile."""
    source, target = store.objects, open_objects(url)
    _check_is_ours(store, target)
    target.write(layout.SECRET, source.read(layout.SECRET))
    copy_changed(source, target, [*layout.BY_CONTENT, *(f"{area}/shards" for area in Area)])
    with source.lock() as confirm_lock:
        backup = Backup(url=target.url, of=source.url, serial=Backup.read(store).serial + 1)
        backup.write(store)
        copy_changed(source, target, [*PRIVATE, *Area])
        surplus = list(_surplus(store, target))
        confirm_lock()
        target.delete(surplus)
        target.write(SERIAL, str(backup.serial).encode())
        target.write(layout.BACKUP, source.read(layout.MARKER))
        target.forget_versions("")
        backup.model_copy(update={"has_removals": _removals(store)}).write(store)


def back_up_if_behind(store: Store) -> None:
    """A takedown or a refusal does not wait for the next backup, or a restore would undo it."""
    backup = Backup.read(store)
    if backup.url and backup.has_removals != _removals(store):
        try:
            if not open_objects(backup.url).exists(layout.SECRET):
                raise PhoneError("it is not there")
            back_up(store, backup.url)
        except (PhoneError, OSError) as error:
            raise PhoneError(
                f"the store is up to date, but its backup at {backup.url} may still hold what was taken out: "
                f"{one_line(error)}. Run `phone-ingest backup`"
            ) from error


def copy_changed(source: Objects, target: Objects, folders: Iterable[str], leaving_out: Iterable[str] = ()) -> None:
    """What names other files follows them, so that a copy that is cut short is still whole."""
    left_out = set(leaving_out)
    for folder in folders:
        keys = [key for key in _changed(source, target, folder) if key not in left_out]
        with ThreadPoolExecutor(THREADS) as threads:
            list(threads.map(partial(_copy, source, target), (key for key in keys if not _is_index(key))))
        for key in sorted(filter(_is_index, keys), key=lambda key: (key.endswith("latest.json"), "_last" in key, key)):
            _copy(source, target, key)


def _surplus(store: Store, target: Objects) -> Iterator[str]:
    """What the store no longer has. If it is lost and not erased, it is the very thing to keep."""
    is_needed, receipts = needed(store), store.catalogue.takedowns.read_as(Receipt)
    cut = {cut.content for receipt in receipts for cut in receipt.cuts}
    cut |= {text.content for r in store.catalogue.recordings.read() if r.content in cut for text in r.texts}
    cut |= {t.content for o in store.catalogue.analyses.read_as(Outcome, cut) for t in o.recipe.brief.texts}
    for folder in (*PRIVATE, *Area):
        for key in set(target.keys(folder)) - set(store.objects.keys(folder)):
            if not is_needed(key) or layout.content_of(key) in cut or folder == layout.VOICEPRINTS:
                yield key


def _changed(source: Objects, target: Objects, folder: str) -> Iterator[str]:
    copies = {entry.key: entry for entry in target.entries(folder)}
    for key, size, modified in source.entries(folder):
        copy = copies.get(key, Entry(key, -1, 0))
        # Manifests are revised in place, perhaps within the second.
        if copy.size != size or copy.modified < modified or (_is_index(key) and not key.startswith("private/")):
            yield key


def _is_index(key: str) -> bool:
    return "/_delta_log/" in key or (not key.startswith("private/") and key.endswith((".json", "removed.txt")))


def _copy(source: Objects, target: Objects, key: str) -> None:
    with suppress(Missing), source.open(key) as file:
        target.write(key, file)


def _removals(store: Store) -> str:
    refusals = (decision.id for decision in store.catalogue.decisions.read() if decision.act is Act.REFUSED)
    finished = (receipt.id for receipt in store.catalogue.takedowns.read_as(Receipt) if receipt.finished_at)
    return digest(*sorted([*refusals, *finished]))


def _check_is_ours(store: Store, target: Objects) -> None:
    ours, theirs = f"{store.objects.url}/", f"{target.url}/"
    if ours.startswith(theirs) or theirs.startswith(ours) or target.exists(layout.MARKER):
        raise PhoneError(f"a backup needs a place of its own, and {target.url} is a store, or holds one or lies in one")
    if not target.exists(layout.SECRET):
        if any(next(target.keys(folder), None) for folder in (*PRIVATE, *Area)):
            raise PhoneError(f"{target.url} is not a backup, and has files that one would replace")
    elif target.read(layout.SECRET) != store.objects.read(layout.SECRET):
        raise PhoneError(f"{target.url} is the backup of another store")
    elif target.exists(SERIAL) and int(target.read(SERIAL)) > Backup.read(store).serial:
        raise PhoneError(f"{target.url} is newer than the store, which was restored from an older one: choose another")
