"""Packs what is new, verifies it, and only then publishes it.

With `approve_releases = true` in `phone.toml`, it first waits for a steward. If something is withdrawn
meanwhile, the draft is dropped and a new run packs another.
"""

from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG, Context, task

from phone_ingest.airflow.parts import CATALOGUE, EVERY_DAG, Approval, Values


@task
def pack() -> str:
    from phone_ingest.airflow import stewarding

    return stewarding.pack()


@task
def verify() -> None:
    from phone_ingest.airflow import stewarding

    stewarding.verify()


def describe(context: Context) -> str | None:
    from phone_ingest.airflow import stewarding

    return stewarding.describe_release()


@task.short_circuit
def publish(draft: str, response: Values) -> bool:
    """Returns whether the draft was overtaken."""
    from phone_ingest.airflow import stewarding

    return not stewarding.publish(draft, response)


with DAG(
    "phone_release",
    description="Pack, verify and publish",
    doc_md=__doc__,
    schedule=[CATALOGUE],
    max_active_runs=1,
    is_paused_upon_creation=False,
    **EVERY_DAG,
):
    approve = Approval(task_id="approve", subject="Publish this release?", describe=describe)
    (draft := pack()) >> verify() >> approve
    publish(draft, approve.output) >> EmptyOperator(task_id="start_again", outlets=[CATALOGUE])
