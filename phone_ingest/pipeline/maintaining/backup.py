"""Keeps a copy of the store elsewhere. What is erased from the store is erased from the copy."""

from collections.abc import Iterable, Iterator, Set
from itertools import chain
from pathlib import PurePosixPath
from typing import Any, BinaryIO

from phone_ingest.errors import PhoneError, counted, one_line
from phone_ingest.pipeline.judging.ledger import Ledger
from phone_ingest.pipeline.judging.tombstones import Tombstones
from phone_ingest.pipeline.maintaining.upkeep import needed, todays_share
from phone_ingest.records import Act, Area, Outcome, Receipt, Record, digest
from phone_ingest.release.shelf import Shelf
from phone_ingest.settings import Settings
from phone_ingest.store import layout
from phone_ingest.store.catalogue import Catalogue
from phone_ingest.store.copying import Check, copy_changed
from phone_ingest.store.database import query
from phone_ingest.store.objects import ANY, Objects, open_objects, sha256_of
from phone_ingest.store.store import Store
from phone_ingest.store.table import Table
from phone_ingest.store.versions import check_format

PRIVATE = (*layout.BY_CONTENT, layout.CATALOGUE)
SERIAL = "private/backup.serial"
_NOTE = "backup"


class Backup(Record):
    """What a store remembers of its backup, so that a run from anywhere keeps it up."""

    url: str | None = None
    of: str | None = None
    serial: int = 0
    has_removals: str = ""
    """Names all that had been taken out, tagged or frozen when it was made."""
    is_whole: bool = False

    @staticmethod
    def read(store: Store) -> "Backup":
        return Backup.model_validate_json(store.catalogue.note(_NOTE) or "{}")

    def write(self, store: Store) -> None:
        store.catalogue.put_note(_NOTE, self.model_dump_json())


def back_up(store: Store, url: str) -> list[str]:
    """Copies what has changed, and holds the store only for what changes meanwhile. Returns the damaged files."""
    source, target = store.objects, open_objects(url)
    _check_is_ours(store, target)
    target.write(layout.SECRET, source.read(layout.SECRET))
    bulk = [*layout.BY_CONTENT, *(f"{area}/shards" for area in Area)]
    copy_changed(source, target, bulk, _checker(store), earlier := _due(store, target))
    with source.lock() as confirm_lock:
        _check_catalogue_is_whole(store, target)
        # What was copied a moment ago may have been erased since.
        due = _outermost({*earlier, *_due(store, target)})
        backup = Backup(url=target.url, of=source.url, serial=Backup.read(store).serial + 1)
        backup.write(store)
        damaged, only_there = copy_changed(source, target, [*PRIVATE, *Area], _checker(store), due)
        surplus = list(_surplus(store, only_there))
        confirm_lock()
        target.delete(surplus)
        target.write(SERIAL, str(backup.serial).encode())
        target.write(layout.BACKUP, source.read(layout.MARKER))
        for folder in (*PRIVATE, *Area):
            for beginning in due if folder in layout.BY_CONTENT else ANY:
                target.forget_versions(f"{folder}/{beginning}")
        backup.model_copy(update={"has_removals": _removals(store), "is_whole": not damaged}).write(store)
    return damaged


def back_up_whole(store: Store, url: str) -> None:
    if damaged := back_up(store, url):
        raise PhoneError(
            f"the backup is up to date but for {counted(len(damaged), 'damaged file')} in the store, "
            f"such as {damaged[0]}: run `phone-ingest verify --repair`, or copy it back from {url}"
        )


def check_is_not_lost(store_url: str, settings: Settings) -> None:
    """A new store in place of one that has vanished would have a new key, and know of no takedown."""
    if not settings.backup or (place := open_objects(store_url)).exists(layout.MARKER):
        return
    has_backup = open_objects(settings.backup).exists(layout.BACKUP)
    if has_backup and Backup.read(Store(settings.backup, marker=layout.BACKUP)).of == place.url:
        raise PhoneError(f"the store at {place.url} is gone: mount it, or restore it from {settings.backup}")


def back_up_if_behind(store: Store) -> None:
    """What is taken out or promised does not wait for the next backup, or a restore would undo it."""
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


def _due(store: Store, target: Objects) -> tuple[str, ...]:
    """How the contents begin that must be compared. After a backup that fell short, that is all."""
    last, share = Backup.read(store), todays_share(store)
    is_the_last = target.read_if_any(SERIAL) == str(last.serial).encode()
    if share == ANY or not (is_the_last and last.is_whole):
        return ANY
    forbidden = Ledger(store).values("content", "may_have_forbidden_voiceprints AND content IS NOT NULL")
    contents = (*forbidden, *_changed_contents(store.catalogue, Catalogue(target)))
    return _outermost({*share, *map(layout.beginning, contents)})


def _outermost(beginnings: Set[str]) -> tuple[str, ...]:
    """
    >>> _outermost({"a", "a1", "b2"}), _outermost({"", "a"})
    (('a', 'b2'), ('',))
    """
    return tuple(sorted(b for b in beginnings if not any(b[:length] in beginnings for length in range(len(b)))))


def _changed_contents(ours: Catalogue, theirs: Catalogue) -> Iterator[str]:
    def changed(table: Table[Any], copy: Table[Any]) -> list[str]:
        now, before = (side.arrow([side.key, "revision"]) for side in (table, copy))
        return list(query("FROM now EXCEPT FROM before", now=now, before=before)[0].to_pylist())

    recordings = ours.recordings.read(changed(ours.recordings, theirs.recordings))
    works = ours.works.read(changed(ours.works, theirs.works))
    yield from (recording.content for recording in recordings if recording.content)
    yield from (text.content for text in chain(*(r.texts for r in recordings), (w.text for w in works)) if text)
    yield from (*changed(ours.analyses, theirs.analyses), *changed(ours.index, theirs.index))
    for takedown in ours.takedowns.read(changed(ours.takedowns, theirs.takedowns)):
        yield from (*takedown.texts_begin, *(cut.content for cut in takedown.cuts))


def _surplus(store: Store, only_there: Iterable[str]) -> Iterator[str]:
    """Of what the store no longer has. If it is lost and not erased, it is the very thing to keep."""
    is_needed, receipts = needed(store), store.catalogue.takedowns.read_as(Receipt)
    cut = {cut.content for receipt in receipts for cut in receipt.cuts}
    cut |= {text for r in store.catalogue.recordings.read() if r.content in cut for text in r.texts_ever}
    cut |= {t.content for o in store.catalogue.analyses.read_as(Outcome, cut) for t in o.recipe.brief.texts}
    for key in only_there:
        if not is_needed(key) or layout.content_of(key) in cut or key.startswith(layout.VOICEPRINTS):
            yield key


def _removals(store: Store) -> str:
    refusals = (decision.id for decision in store.catalogue.decisions.read() if decision.act is Act.REFUSED)
    finished = (receipt.id for receipt in store.catalogue.takedowns.read_as(Receipt) if receipt.finished_at)
    gone = (row["id"] for row in store.catalogue.recordings.arrow(["id", "is_gone"]).to_pylist() if row["is_gone"])
    promised = ((shelf.removed(), shelf.tags()) for shelf in (Shelf(store.objects, area) for area in Area))
    return digest(*sorted([*refusals, *finished, *gone]), *promised, store.catalogue.draw().is_frozen)


def _checker(store: Store) -> Check:
    silenced = {layout.original(cut.content) for receipt in Tombstones(store).receipts for cut in receipt.cuts}

    def is_whole(key: str, file: BinaryIO) -> bool:
        name = PurePosixPath(key).stem
        is_named_by_content = len(name) == 64 and not key.startswith(layout.VOICEPRINTS) and key not in silenced
        return not is_named_by_content or sha256_of(file) == name

    return is_whole


def _check_catalogue_is_whole(store: Store, target: Objects) -> None:
    for table, copy in zip(store.catalogue.tables, Catalogue(target).tables, strict=True):
        if (theirs := copy.version()) is not None and ((ours := table.version()) is None or ours < theirs):
            raise PhoneError(f"the store has lost some of its table {table.name}: restore it from {target.url}")


def _check_is_ours(store: Store, target: Objects) -> None:
    ours, theirs = f"{store.objects.url}/", f"{target.url}/"
    if ours.startswith(theirs) or theirs.startswith(ours) or target.exists(layout.MARKER):
        raise PhoneError(f"a backup needs a place of its own, and {target.url} is a store, or holds one or lies in one")
    check_format(target.url, target.read_if_any(layout.BACKUP))
    if not target.exists(layout.SECRET):
        if any(next(target.keys(folder), None) for folder in (*PRIVATE, *Area)):
            raise PhoneError(f"{target.url} is not a backup, and has files that one would replace")
    elif target.read(layout.SECRET) != store.objects.read(layout.SECRET):
        raise PhoneError(f"{target.url} is the backup of another store")
    elif target.exists(SERIAL) and int(target.read(SERIAL)) > Backup.read(store).serial:
        raise PhoneError(f"{target.url} is newer than the store, which was restored from an older one: choose another")
