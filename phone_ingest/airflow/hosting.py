"""Gives the desk Airflow's logins, roles and runs."""

from functools import partial
from uuid import uuid4

from airflow.api.common.trigger_dag import trigger_dag
from airflow.api_fastapi.app import get_auth_manager
from airflow.api_fastapi.auth.managers.models.resource_details import DagAccessEntity, DagDetails
from airflow.api_fastapi.core_api.security import GetUserDep
from airflow.models import DagRun
from airflow.utils.types import DagRunTriggeredByType
from fastapi import HTTPException

from phone_ingest.airflow.connection import connect
from phone_ingest.airflow.stewarding import takedown_params, takedown_request
from phone_ingest.pipeline.stewarding.targets import Request
from phone_ingest.settings import Settings
from phone_ingest.steward.desk import desk
from phone_ingest.steward.host import Host, Visitor
from phone_ingest.store.store import Store


def _visitor(user: GetUserDep) -> Visitor:
    """Whoever may see the releases' DAG may look, and whoever may approve a release is a steward."""
    may = partial(get_auth_manager().is_authorized_dag, details=DagDetails(id="phone_release"), user=user)
    if not may(method="GET"):
        raise HTTPException(403, "Your account has no role that may see the corpus.")
    return Visitor(user.get_name(), is_steward=may(method="PUT", access_entity=DagAccessEntity.HITL_DETAIL))


def _corpus() -> tuple[Store, Settings]:
    url, settings = connect()
    return Store(url), settings


def _takedown_request(run_id: str) -> Request:
    for run in DagRun.find("phone_takedown", run_id) if run_id else ():
        return takedown_request(run.conf or {})
    raise HTTPException(404, "There is no such takedown.")


def _trigger(dag_id: str, visitor: Visitor, conf: dict[str, object] | None = None) -> None:
    run_id = f"desk__{uuid4().hex[:12]}"
    trigger_dag(
        dag_id, triggered_by=DagRunTriggeredByType.UI, triggering_user_name=visitor.name, run_id=run_id, conf=conf
    )


def _ask_takedown(visitor: Visitor, request: Request, reason: str) -> None:
    _trigger("phone_takedown", visitor, takedown_params(request, reason))


application = desk(
    Host(
        _visitor,
        _corpus,
        _takedown_request,
        partial(_trigger, "phone_withdraw"),
        partial(_trigger, "phone_release"),
        _ask_takedown,
    )
)
