"""What the DAGs are put together from. It is imported at every parse, so the pipeline is imported only in tasks."""

import json
from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any

from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.providers.standard.operators.hitl import ApprovalOperator
from airflow.sdk import Asset, Context, Param, TriggerRule, conf, task
from airflow.sdk.exceptions import AirflowSkipException

from phone_ingest.errors import PhoneError
from phone_ingest.settings import load_settings

CATALOGUE = Asset("phone_catalogue", extra={"meaning": "There may be something new to release."})
GPU = "gpu"  # a queue and a pool

Values = dict[str, Any] | None
"""Of a form or an approval. Airflow gives a task its `params`, so they are left out where the DAG calls it."""


def notify(context: Context) -> None:
    if path := conf.get("phone_ingest", "notifier", fallback=None):
        options = json.loads(conf.get("phone_ingest", "notifier_kwargs", fallback="") or "{}")
        resolve_name(path)(**options)(context)


EVERY_DAG: dict[str, Any] = {"tags": ["phone"], "default_args": {"retries": 2, "on_failure_callback": notify}}


def optional(kind: str, title: str, description: str, **schema: Any) -> Param:
    return Param(None, type=["null", kind], title=title, description=description, **schema)


def optional_list(title: str, description: str, **schema: Any) -> Param:
    return optional("array", title, description, items={"type": "string"}, **schema)


def source_names() -> list[str]:
    """For a form to offer. A mistake in the settings is for a task to report, where it is notified."""
    try:
        return list(load_settings().sources)
    except PhoneError:
        return []


class Approval(ApprovalOperator):
    """Its text is made on a worker as it begins, and so stays out of XCom. With no text, it does not wait."""

    def __init__(self, *, describe: Callable[[Context], str | None], **kwargs: Any) -> None:
        super().__init__(ignore_downstream_trigger_rules=True, **kwargs)
        self._describe = describe

    def execute(self, context: Context) -> None:
        self.body = self._describe(context)
        if self.body:
            super().execute(context)


@task(trigger_rule=TriggerRule.ALL_DONE)
def plan(params: Values = None) -> list[str]:
    from phone_ingest.airflow import nightly

    return nightly.plan(params or {}, conf.getint("core", "max_map_length"))


# `account` reports for all of them, or one broken machine would send a message for each batch.
@task(queue=GPU, pool=GPU, multiple_outputs=False, on_failure_callback=None)
def analyse(batch: str, params: Values = None) -> dict[str, list[str]]:
    from phone_ingest.airflow import nightly

    return {batch: nightly.analyse(batch, params or {})}


@task(trigger_rule=TriggerRule.ALL_DONE, retries=0)
def account(batches: Any, failed_by_batch: Any) -> None:
    from phone_ingest.airflow import nightly

    nightly.account(batches or [], {name: ids for found in failed_by_batch or () for name, ids in found.items()})


@task(trigger_rule=TriggerRule.ALL_DONE, outlets=[CATALOGUE])
def announce(params: Values = None) -> None:
    if params and params.get("dry_run"):
        raise AirflowSkipException("a dry run releases nothing")


@task(priority_weight=100)
def withdraw() -> None:
    from phone_ingest.airflow import chores

    chores.withdraw()


def processing_after(harvested: Any) -> None:
    """Whatever fails, the rest is processed and released, and the run ends red."""
    analysed = analyse.expand(batch=(batches := plan()))
    accounted = account(batches, analysed)
    harvested >> batches
    analysed >> announce()
    [harvested, batches, accounted] >> EmptyOperator(task_id="all_went_well", trigger_rule=TriggerRule.NONE_FAILED)
