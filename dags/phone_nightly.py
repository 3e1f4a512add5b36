"""Harvests what each source has left, up to the night's budget, and cuts it into clips on the `gpu` queue.

`phone_release` follows. A failed recording or a blocked source stops nothing else, but the run ends red,
and the next one tries again.

- **Trigger** it with the form to take particular sources, ids, or a range of dates of any length.
- **Backfill** it to get a run for each day, which takes what was published on that day.
"""

from datetime import UTC, datetime, timedelta

from airflow.sdk import DAG, CronTriggerTimetable, Param, task

from phone_ingest.airflow.parts import EVERY_DAG, Values, optional, optional_list, processing_after, source_names


# Another try would spend the budget again, and the sources' clients already retry. One at a time keeps to their pace.
@task(retries=0, max_active_tis_per_dag=1, execution_timeout=timedelta(hours=20))
def harvest(params: Values = None) -> None:
    from phone_ingest.airflow import nightly

    nightly.harvest(params)


with DAG(
    "phone_nightly",
    description="Harvest, and cut into clips",
    doc_md=__doc__,
    schedule=CronTriggerTimetable("0 0 * * *", timezone="UTC"),
    start_date=datetime(2005, 1, 1, tzinfo=UTC),  # before any source began
    max_active_runs=2,
    is_paused_upon_creation=True,  # unpausing starts a harvest at once
    params={
        "sources": optional_list("Sources", "Empty for all of them.", examples=source_names()),
        "since": optional("string", "Published on or after", "Leave it empty in a backfill.", format="date"),
        "until": optional("string", "Published on or before", "Leave it empty in a backfill.", format="date"),
        "ids": optional_list("Ids", "Books, videos, sittings or files, one on each line."),
        "limit": optional("integer", "Limit", "The most recordings to harvest.", minimum=1),
        "reprocess": Param(
            False,
            type="boolean",
            title="Reprocess",
            description="Harvest nothing, and cut these sources and ids again with today's settings.",
        ),
        "dry_run": Param(False, type="boolean", title="Dry run", description="Only log what it would take and cost."),
    },
    **EVERY_DAG,
):
    processing_after(harvest())
