"""Brings both areas into line with the catalogue: withdraws, packs, verifies, and only then publishes."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from phone_ingest.errors import PhoneError
from phone_ingest.pipeline.judging.ledger import Ledger
from phone_ingest.pipeline.judging.policy import record_policy
from phone_ingest.pipeline.judging.screening import screen
from phone_ingest.pipeline.maintaining.backup import back_up_if_behind
from phone_ingest.pipeline.releasing.publisher import Publisher
from phone_ingest.pipeline.splitting.splits import settle
from phone_ingest.pipeline.splitting.voices import gather_voices
from phone_ingest.pipeline.stewarding.erasure import erase_what_is_due
from phone_ingest.pipeline.takedown import catch_up
from phone_ingest.records import Act, Area, Decision, digest
from phone_ingest.release.drafts import Draft, DraftShelf
from phone_ingest.release.shelf import Shelf
from phone_ingest.settings import Settings
from phone_ingest.store.objects import ConfirmLock
from phone_ingest.store.store import Store


def release(store: Store, settings: Settings) -> None:
    """All the steps below at once. A run that changes nothing makes no new version."""
    with _after_withdrawing(store, settings) as publishers:
        publishers = _with_splits(publishers)
        for step in (Publisher.pack, Publisher.verify, Publisher.publish):
            for publisher in publishers:
                step(publisher)


def withdraw(store: Store, settings: Settings) -> None:
    """Only take out what must go, and finish any takedown."""
    with _after_withdrawing(store, settings):
        pass


def pack(store: Store, settings: Settings) -> str | None:
    """Returns the id of the draft, if there is anything to release. It replaces any earlier one."""
    with _after_withdrawing(store, settings) as publishers:
        for publisher in _with_splits(publishers):
            publisher.pack()
        return draft_id(store)


def verify_draft(store: Store, settings: Settings) -> None:
    with _after_withdrawing(store, settings) as publishers:
        for publisher in publishers:
            publisher.verify()


def publish(store: Store, settings: Settings, draft: str, approved_by: str | None = None) -> bool:
    """False if a withdrawal or another release has overtaken that draft. Nothing is published then."""
    with _after_withdrawing(store, settings) as publishers:
        if draft_id(store) != draft:
            return False
        if approved_by:
            names = (f"{area} release {found.manifest.version}" for area, found in drafts(store).items())
            store.catalogue.decisions.put([Decision(subject=name, act=Act.PUBLISHED, by=approved_by) for name in names])
        for publisher in publishers:
            publisher.publish()
        return True


def drafts(store: Store) -> dict[Area, Draft]:
    return {area: draft for area in Area if (draft := DraftShelf.over(Shelf(store.objects, area)).draft())}


def draft_id(store: Store) -> str | None:
    return digest(*(draft.model_dump_json() for draft in found.values())) if (found := drafts(store)) else None


def tag(store: Store, name: str, is_wanted: bool = True) -> dict[Area, int]:
    """Keep the latest releases under this name for good, or let them go. Returns their versions."""
    with store.objects.lock():
        shelves = [Shelf(store.objects, area) for area in Area]
        if not (tagged := {shelf.area: version for shelf in shelves if (version := shelf.tag(name, is_wanted))}):
            raise PhoneError("there is no release to tag" if is_wanted else f"there is no tag {name}")
    back_up_if_behind(store)
    return tagged


def _with_splits(publishers: list[Publisher]) -> list[Publisher]:
    settled = settle(publishers[0].ledger, publishers[0].settings.splits)
    return [replace(publisher, ledger=settled) for publisher in publishers]


@contextmanager
def _after_withdrawing(store: Store, settings: Settings) -> Iterator[list[Publisher]]:
    """Holds the lock. A mistake in the settings stops all but the withdrawing."""
    mistake = None
    try:
        record_policy(store, settings)
    except PhoneError as error:
        mistake = error
    with store.objects.lock() as confirm_lock:
        publishers = _withdraw(store, settings, confirm_lock)
        if not mistake:
            yield publishers
    back_up_if_behind(store)
    if mistake:
        raise mistake


def _withdraw(store: Store, settings: Settings, confirm_lock: ConfirmLock) -> list[Publisher]:
    def publishers(ledger: Ledger) -> list[Publisher]:
        return [Publisher(ledger, Shelf(store.objects, area), settings, confirm_lock) for area in Area]

    # The releases go first: they are what others can see, and their lineage needs the catalogue's rows.
    for publisher in publishers(ledger := catch_up(screen(store))):
        publisher.withdraw()
    ledger = screen(store) if erase_what_is_due(store, confirm_lock) else ledger
    gather_voices(ledger)
    return publishers(ledger)
