"""Takes whatever has lost its right out of every release, at once and with no approval.

The desk starts it after a refusal. Trigger it yourself after changing an agreement or the deny list.
"""

from airflow.sdk import DAG

from phone_ingest.airflow.parts import CATALOGUE, EVERY_DAG, withdraw

with DAG(
    "phone_withdraw",
    description="Apply refusals, agreements and the deny list now",
    doc_md=__doc__,
    is_paused_upon_creation=False,
    **EVERY_DAG,
):
    withdraw.override(outlets=[CATALOGUE])()
