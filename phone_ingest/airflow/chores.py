"""The steps of upkeep."""

from airflow.sdk.exceptions import AirflowSkipException

from phone_ingest.airflow.steps import opened
from phone_ingest.cli import display
from phone_ingest.errors import PhoneError, counted
from phone_ingest.pipeline import release
from phone_ingest.pipeline.maintaining import backup, upkeep


def withdraw() -> None:
    with opened() as (store, settings):
        release.withdraw(store, settings)


def tidy() -> None:
    with opened() as (store, _):
        display.say(f"Removed {upkeep.remove_orphans(store) / 1e6:,.1f} MB of orphans")
        upkeep.compact(store)


def verify() -> None:
    with opened() as (store, settings):
        if problems := upkeep.verify_in_turn(store, settings):
            display.say_some(problems)
            raise PhoneError(f"{counted(len(problems), 'problem')}, such as: {problems[0]}")


def back_up() -> None:
    with opened() as (store, settings):
        if not settings.backup:
            raise AirflowSkipException("`backup` is not set in phone.toml")
        backup.back_up_whole(store, settings.backup)
