"""The steps of a night: from a form to the pipeline's functions."""

import subprocess
import sys
from collections.abc import Mapping, Sequence
from datetime import date

from airflow.sdk import get_current_context

from phone_ingest.airflow.steps import Params, connected, listed, opened
from phone_ingest.cli import reports
from phone_ingest.errors import PhoneError, counted
from phone_ingest.pipeline import harvest as harvesting
from phone_ingest.pipeline.harvesting.budget import Budget
from phone_ingest.pipeline.processing.needs import Redo, batches, needs
from phone_ingest.records import Outcome
from phone_ingest.sources.base import Scope
from phone_ingest.sources.registry import chosen_sources


def harvest(params: Params) -> None:
    """A scheduled night has no dates: it takes whatever the store lacks."""
    with connected() as (url, settings):
        sources = chosen_sources(settings, listed(params, "sources"))
        if params["reprocess"]:
            if not _redo(params):
                raise PhoneError("reprocessing goes by sources and ids: leave out the dates and the limit")
            return
        backfilled = _backfilled_day()
        since, until = (params[name] and date.fromisoformat(params[name]) for name in ("since", "until"))
        if backfilled and (since or until):
            raise PhoneError("a backfill has its own dates: leave those of the form empty")
        scope = Scope(backfilled or since, backfilled or until, frozenset(listed(params, "ids")))
        budget = Budget(settings.night_hours, params["limit"])
        found = harvesting.harvest(url, sources, settings, scope, budget, dry_run=params["dry_run"])
        reports.show_harvest(found, as_json=False, cores_if_dry_run=params["dry_run"] and settings.cores)
        if troubles := [f"{name}: {report.trouble}" for name, report in found.items() if report.trouble]:
            raise PhoneError("; ".join(troubles))


def plan(params: Params, most: int) -> list[str]:
    with opened() as (store, settings):
        reports.show_cost(needed := needs(store, settings.voiceprints, redo=_redo(params)), settings.cores)
        return [] if params.get("dry_run") else [str(batch) for batch in batches(needed, settings, most)]


def analyse(batch: str, params: Params) -> list[str]:
    """Returns the originals that failed, which is no failure of the batch."""
    with connected() as (url, _):
        arguments = url, batch, *([redo.model_dump_json()] if (redo := _redo(params)) else [])
        return subprocess.check_output([sys.executable, "-m", f"{__package__}.batch", *arguments], text=True).split()


def account(planned: Sequence[str], failed_by_batch: Mapping[str, Sequence[str]]) -> None:
    with opened() as (store, _):
        troubles = []
        if unfinished := set(planned) - failed_by_batch.keys():
            troubles.append(f"{len(unfinished):,} of {len(planned):,} batches failed: see the logs of `analyse`")
        if failed := [content for contents in failed_by_batch.values() for content in contents]:
            why = [o.fault.detail for o in store.catalogue.analyses.read_as(Outcome, failed[:1]) if o.fault]
            troubles.append(": ".join([f"{counted(len(failed), 'recording')} failed, such as {failed[0]}", *why]))
        if troubles:
            raise PhoneError("; ".join(troubles))


def _backfilled_day() -> date | None:
    run = get_current_context()["dag_run"]
    return run.logical_date.date() if run.logical_date and run.run_type == "backfill" else None


def _redo(params: Params) -> Redo | None:
    if not params.get("reprocess") or _backfilled_day() or params["since"] or params["until"] or params["limit"]:
        return None
    return Redo(sources=frozenset(listed(params, "sources")), ids=frozenset(listed(params, "ids")))
