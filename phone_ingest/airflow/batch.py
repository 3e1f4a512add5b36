"""Processes one batch, as a program. A task is a fork of Celery's daemonic worker, which may not start a pool.

Usage: python -m phone_ingest.airflow.batch STORE BATCH [REDO]. It prints the originals that failed.
"""

import sys

from phone_ingest.cli import display
from phone_ingest.pipeline.process import process_batch
from phone_ingest.pipeline.processing.needs import Batch, Redo
from phone_ingest.settings import load_settings
from phone_ingest.speech.engine import prepare_engine
from phone_ingest.store.store import Store


def main(store_url: str, batch: str, redo: str | None = None) -> None:
    engine, redone = prepare_engine(load_settings()), Redo.model_validate_json(redo) if redo else None
    with display.progress("Processing") as progress:
        failed = process_batch(Store(store_url), engine, progress, Batch.named(batch), redone)
    for content, fault in failed.items():
        display.say(content)
        display.say(f"Failed {content}: {fault.detail}", error=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
