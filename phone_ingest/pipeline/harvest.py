"""Takes what the sources have and the store lacks, up to a budget. The next harvest goes on from there."""

import logging
import threading
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

import pyarrow.compute as pc
from pydantic import BaseModel

from phone_ingest.errors import Paused, PhoneError, Unusable, one_line
from phone_ingest.pipeline.harvesting.budget import Budget
from phone_ingest.pipeline.harvesting.intake import Known, fetch, keep_text, with_length
from phone_ingest.pipeline.judging.policy import gate_of, record_policy
from phone_ingest.pipeline.maintaining.backup import check_is_not_lost
from phone_ingest.pipeline.status import HOUR, Notice
from phone_ingest.records import ON_THE_WEB, Recording, Work, now
from phone_ingest.rights.gate import Gate
from phone_ingest.settings import Settings
from phone_ingest.sources.base import Book, Item, Offer, Problem, Scope, Source, Visit
from phone_ingest.sources.operator import Operator
from phone_ingest.store.database import listed
from phone_ingest.store.store import Store, store_if_any

COMMIT_EVERY_S = 60
STALL = timedelta(days=30)

log = logging.getLogger(__name__)


class Report(BaseModel):
    """What one source gave, or in a dry run would give."""

    recordings: int = 0
    hours: float = 0
    hours_to_anonymize: float = 0
    original_bytes: int = 0
    hours_by_terms: dict[str, float] = {}
    rejected: list[Notice] = []
    problems: list[Problem] = []
    stopped: str | None = None
    """Why it has more to give."""
    is_paused: bool = False

    @property
    def trouble(self) -> str | None:
        """Why work that was due was left undone."""
        failures = [f"{problem.origin}: {problem.detail}" for problem in self.problems if problem.is_failure]
        return (
            self.stopped if self.is_paused else f"{len(failures):,} failed, such as {failures[0]}" if failures else None
        )


class _State(BaseModel):
    """What a source keeps from one harvest to the next."""

    paused_until: datetime | None = None
    stalled_since: datetime | None = None
    memory: dict[str, Any] = {}


@dataclass(frozen=True)
class _Night:
    store: Store | None
    """None in a dry run, which writes nothing."""
    known: Known
    works: set[str]
    gate: Gate
    budget: Budget
    operator: Operator
    scope: Scope
    committing: threading.Lock = field(default_factory=threading.Lock)
    """Its sources queue here, so that they do not take each other for another run."""


def harvest(
    store_url: str,
    sources: Mapping[str, Source],
    settings: Settings,
    scope: Scope,
    budget: Budget,
    *,
    dry_run: bool = False,
) -> dict[str, Report]:
    """The sources run side by side, and one that fails or is paused does not stop the others."""
    check_is_not_lost(store_url, settings)
    gate = gate_of(store := store_if_any(store_url), settings)
    if not dry_run:
        record_policy(store := Store(store_url, create=True), settings)
    works = set(store.catalogue.works.arrow(["id"])[0].to_pylist()) if store else set()
    night = _Night(None if dry_run else store, Known(store), works, gate, budget, Operator(settings.contact), scope)

    def run(name: str) -> Report:
        source = sources[name]
        state = _State.model_validate_json((store and store.catalogue.note(_note_name(name))) or "{}")
        cap = source.max_hours or (source.share_of_goal and source.share_of_goal * settings.goal_hours)
        return _Harvester(night, name, source, state, cap).run()

    with ThreadPoolExecutor(len(sources)) as threads:
        try:
            return dict(zip(sources, threads.map(run, sources), strict=True))
        finally:
            night.operator.has_left.set()


def _note_name(source: str) -> str:
    return f"source {source}"


class _Harvester:
    def __init__(self, night: _Night, name: str, source: Source, state: _State, cap_hours: float | None) -> None:
        self._night, self._name, self._source, self._state = night, name, source, state
        self._held = night.known.of_source(name)
        self._hours_left = (cap_hours or float("inf")) - sum(self._held["expected_samples"].to_pylist()) / HOUR
        self._report, self._texts_are_paused = Report(), False
        self._recordings: list[Recording] = []
        self._works: list[Work] = []
        self._offered: set[str] = set()
        self._committed_at, self._committed_state = time.monotonic(), state.model_dump_json()

    def run(self) -> Report:
        night, state = self._night, self._state
        if state.paused_until and now() < state.paused_until:
            return Report(stopped=f"it is paused until {state.paused_until:%Y-%m-%d %H:%M} UTC", is_paused=True)
        try:
            with closing(
                self._source.offers(Visit(night.operator, night.scope, self._is_settled, state.memory))
            ) as offers:
                for offer in offers:
                    self._consider(offer)
                    if self._report.stopped or night.operator.has_left.is_set():
                        break
                    if time.monotonic() - self._committed_at > COMMIT_EVERY_S:
                        self._commit()
                        log.info(
                            "%s: %d recordings, %.1f hours", self._name, self._report.recordings, self._report.hours
                        )
                else:
                    self._notice_what_has_gone()
                    self._notice_a_stall()
        except Paused as pause:
            state.paused_until = now() + timedelta(seconds=min(pause.seconds, 7 * 86_400))
            self._report.stopped = f"it is paused until {state.paused_until:%Y-%m-%d %H:%M} UTC: {pause}"
            self._report.is_paused = True
        except Exception as error:  # whatever a service answers, the other sources go on
            log.debug("%s failed", self._name, exc_info=error)
            self._report.problems.append(Problem(self._name, one_line(error)))
        finally:
            self._commit()
        return self._report

    def _is_settled(self, name: str) -> bool:
        """A refusal is not for ever: an agreement or the passing years can lift it."""
        known, gate = self._night.known, self._night.gate
        if known.has_fetched(name) or name in self._night.works or known.tombstones.banning("origin", name):
            return True
        versions = known.having("origin", name)
        # Asking for it by id is asking for a fresh look.
        return not self._night.scope.ids and any(r.fault or gate.judge(r).is_refusal for r in versions)

    def _notice_what_has_gone(self) -> None:
        """After a whole listing of a source whose folder is the truth."""
        if not self._source.is_mirrored or self._night.scope.ids or any(p.is_failure for p in self._report.problems):
            return
        unseen = self._held.filter(pc.invert(pc.is_in(self._held["id"], listed(self._offered)[0])))
        for held in map(Recording.model_validate, unseen.to_pylist()):
            if not held.is_gone:
                self._recordings.append(held.model_copy(update={"is_gone": True}))
                detail = "the file that was harvested is gone or has changed, and leaves the releases"
                self._report.problems.append(Problem(held.origin, detail, is_failure=False))

    def _notice_a_stall(self) -> None:
        """A site that has changed may list nothing and raise no error. It may be exhausted, so this is said once."""
        if self._night.scope != Scope() or self._report.recordings:
            return
        is_on_the_web = pc.match_substring_regex(self._held["origin"], ON_THE_WEB.pattern)
        last = pc.max(self._held["added_at"].filter(is_on_the_web)).as_py() or now()
        if now() - last > STALL and self._state.stalled_since != last:
            self._state.stalled_since = last
            detail = f"it has given nothing since {last:%Y-%m-%d}: if it should have more, run `phone-ingest doctor`"
            self._report.problems.append(Problem(self._name, detail))

    def _consider(self, offer: Offer) -> None:
        try:
            if isinstance(offer, Item):
                self._take(offer)
            elif isinstance(offer, Book):
                self._take_text(offer)
            else:
                self._report.problems.append(offer)
        except Paused:
            raise
        except PhoneError as error:
            self._report.problems.append(Problem(offer.work if isinstance(offer, Book) else offer.origin, str(error)))

    def _take(self, item: Item) -> None:
        night, report = self._night, self._report
        recording = night.known.as_stated(item, self._name, self._source.kind)
        if not item.stamp and not recording.content and self._is_settled(item.origin):
            return
        if erased := night.known.tombstones.fault(recording):
            self._offered.add(recording.id)
            report.rejected.append(Notice(origin=item.origin, **dict(erased)))
            if not recording.content:
                return
        ruling = night.gate.judge(recording)
        if not (recording.content or recording.fault or ruling.is_refusal):
            if (taken := self._fetch_within_budget(item, recording)) is None:
                return
            if not (recording := taken).fault:
                hours, terms = recording.expected_samples / HOUR, ruling.license or ruling.pool or "in review"
                report.recordings += 1
                report.hours += hours
                report.hours_to_anonymize += hours * ruling.protection.anonymizes
                report.original_bytes += item.size
                report.hours_by_terms[terms] = report.hours_by_terms.get(terms, 0) + hours
        self._offered.add(recording.id)
        if changed := night.known.if_changed(recording):
            self._recordings.append(changed)
            if not recording.content and (fault := recording.fault or (ruling.is_refusal and ruling.fault)):
                report.rejected.append(Notice(origin=item.origin, **dict(fault)))

    def _fetch_within_budget(self, item: Item, stated: Recording) -> Recording | None:
        try:
            stated = with_length(item, stated)
        except Unusable as error:
            return stated.model_copy(update={"fault": error.fault})
        hours, budget = stated.expected_samples / HOUR, self._night.budget
        if hours > self._hours_left:
            self._report.stopped = "it has reached its cap"
        elif not budget.reserve(hours):
            self._report.stopped = "the budget is spent"
        else:
            taken = None
            try:
                fetched = fetch(self._night.store, item, stated, self._night.known) if self._night.store else stated
                taken = None if fetched.fault else fetched.expected_samples / HOUR
                self._hours_left -= taken or 0
                return fetched
            finally:
                budget.settle(hours, taken)
        return None

    def _take_text(self, book: Book) -> None:
        if (store := self._night.store) and book.work not in self._night.works and not self._texts_are_paused:
            try:
                document = book.fetch()
            except Paused as pause:  # texts come from other sites, which must not hold up the audio
                self._texts_are_paused = True
                raise PhoneError(f"no more texts are fetched in this harvest: {pause}") from pause
            self._works.append(Work(id=book.work, text=keep_text(store, document) if document else None))

    def _commit(self) -> None:
        state = self._state.model_dump_json()
        if (store := self._night.store) and (self._recordings or self._works or state != self._committed_state):
            with self._night.committing, store.objects.lock():
                store.catalogue.recordings.put(self._recordings)
                # A steward may have supplied a better text meanwhile.
                supplied = {work.id for work in store.catalogue.works.read([work.id for work in self._works])}
                store.catalogue.works.put([work for work in self._works if work.id not in supplied])
                if state != self._committed_state:
                    store.catalogue.put_note(_note_name(self._name), state)
        self._recordings, self._works = [], []
        self._committed_at, self._committed_state = time.monotonic(), state
