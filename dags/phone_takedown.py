"""Erases audio from every release, from the store and from its backup, for good.

Fill in what is to go. The run then shows it, with audio, and erases nothing until a steward approves.
"""

from airflow.sdk import DAG, Context, Param, task

from phone_ingest.airflow.parts import CATALOGUE, EVERY_DAG, Approval, Values, optional, optional_list

TIME = r"^\s*\d+(:\d\d?){0,2}([.,]\d+)?\s*$"


def describe(context: Context) -> str | None:
    from phone_ingest.airflow import stewarding
    from phone_ingest.airflow.plugin import desk_url

    return stewarding.describe_takedown(context["params"], desk_url(), context["run_id"])


@task(priority_weight=100, outlets=[CATALOGUE])
def erase(response: Values, params: Values = None) -> str | None:
    from phone_ingest.airflow import stewarding

    return stewarding.take_down(params, response)


with DAG(
    "phone_takedown",
    description="Erase audio for good",
    doc_md=__doc__,
    is_paused_upon_creation=False,
    params={
        "reason": Param(type="string", pattern=r"\S", title="Reason", description="Kept in the receipt: name nobody."),
        "origin": optional_list("Origins", "Files, folders, URLs, works or sources, one on each line."),
        "start": optional("string", "From", "With one origin, such as 1:30.", pattern=TIME),
        "end": optional("string", "To", "With one origin.", pattern=TIME),
        "speaker": optional_list("Speakers", "A speaker_id, or SOURCE:PERSON."),
        "channel": optional_list("Channels", "Their later uploads stay out too."),
        "agreement": optional_list("Agreements", "All that they cover."),
        "key": optional_list("Keys", "Of released samples."),
    },
    **EVERY_DAG,
):
    erase(Approval(task_id="approve", subject="Erase this audio?", describe=describe, priority_weight=100).output)
