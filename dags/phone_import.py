"""Takes a donation or a CLIPS folder from the inbox, once a steward has approved it.

First put the folder in `inbox/` and its agreement in `agreements/`, with the folder's name in its `scope`.
A donation is internal until a steward has heard a sample under **Corpus, Review**.
Importing the same folder again takes its new files, and withdraws a donation's that are gone.
"""

from airflow.sdk import DAG, Context, Param, task

from phone_ingest.airflow.parts import EVERY_DAG, Approval, Values, processing_after


@task
def check(params: Values = None) -> str:
    from phone_ingest.airflow import stewarding

    return stewarding.inspect_import(params)


def describe(context: Context) -> str:
    from phone_ingest.airflow import stewarding

    return stewarding.describe_import(context["params"])


@task
def take(terms: str, response: Values, params: Values = None) -> None:
    from phone_ingest.airflow import stewarding

    stewarding.take_import(params, terms, response)


with DAG(
    "phone_import",
    description="Take a donation or a CLIPS folder",
    doc_md=__doc__,
    is_paused_upon_creation=False,
    params={
        "kind": Param("donation", type="string", enum=["donation", "clips"], title="Kind"),
        "folder": Param(type="string", minLength=1, title="Folder", description="Its name in the inbox."),
        "agreement": Param(type="string", minLength=1, title="Agreement", description="Its file's name, less .toml."),
    },
    **EVERY_DAG,
):
    approve = Approval(task_id="approve", subject="Import this folder?", describe=describe)
    (terms := check()) >> approve
    processing_after(take(terms, approve.output))
