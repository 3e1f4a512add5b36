"""Puts the steward's desk into Airflow's UI. Every Airflow process imports this, and only the API server the desk."""

from typing import Any

from airflow.plugins_manager import AirflowPlugin
from airflow.sdk import conf

PREFIX = "/phone"


def desk_url() -> str:
    return conf.get("api", "base_url", fallback="").rstrip("/") + PREFIX


async def _application(*connection: Any) -> None:
    from phone_ingest.airflow.hosting import application

    await application(*connection)


class Desk(AirflowPlugin):
    name = "phone_ingest"
    fastapi_apps = [{"app": _application, "url_prefix": PREFIX, "name": "The steward's desk"}]  # noqa: RUF012
    external_views = [{"name": "Corpus", "href": f"{desk_url()}/", "destination": "nav", "url_route": "corpus"}]  # noqa: RUF012
