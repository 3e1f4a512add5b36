"""The settings, and the store's credentials from an Airflow Connection."""

import os

from airflow.sdk import Connection

from phone_ingest.errors import PhoneError
from phone_ingest.settings import Settings, load_settings

CONNECTION = "phone_store"


def connect() -> tuple[str, Settings]:
    """The store's URL, which can then be opened by this process and its children."""
    settings = load_settings()
    if not settings.store:
        raise PhoneError("set PHONE_INGEST_CONFIG to a phone.toml that names the store")
    if settings.store.startswith("s3://"):
        connection = Connection.get(CONNECTION)
        variables = {
            "AWS_ACCESS_KEY_ID": connection.login,
            "AWS_SECRET_ACCESS_KEY": connection.password,
            "AWS_ENDPOINT_URL": connection.extra_dejson.get("endpoint_url"),
            "AWS_DEFAULT_REGION": connection.extra_dejson.get("region_name"),
        }
        os.environ.update({name: value for name, value in variables.items() if value})
    return settings.store, settings
