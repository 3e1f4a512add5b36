"""Applies expired agreements, removes orphans, compacts the catalogue, and reads a thirtieth of the shards again.

If all is whole and `backup` is set in `phone.toml`, it then brings the backup up to date.
"""

from airflow.sdk import DAG, CronTriggerTimetable, task

from phone_ingest.airflow.parts import EVERY_DAG, withdraw


@task
def tidy() -> None:
    from phone_ingest.airflow import chores

    chores.tidy()


@task
def verify() -> None:
    from phone_ingest.airflow import chores

    chores.verify()


@task
def back_up() -> None:
    from phone_ingest.airflow import chores

    chores.back_up()


with DAG(
    "phone_upkeep",
    description="Expire, tidy, verify and back up",
    doc_md=__doc__,
    schedule=CronTriggerTimetable("0 0 * * *", timezone="UTC"),  # when agreements expire
    max_active_runs=1,
    is_paused_upon_creation=False,
    **EVERY_DAG,
):
    withdraw() >> tidy() >> verify() >> back_up()
