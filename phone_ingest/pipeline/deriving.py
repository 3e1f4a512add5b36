"""Brings all that is worked out from the analyses into step with them."""

from phone_ingest.pipeline.indexing import index
from phone_ingest.pipeline.screening import screen
from phone_ingest.pipeline.voices import gather_voices
from phone_ingest.store.store import Store


def derive(store: Store) -> None:
    """The caller holds the lock."""
    gather_voices(ledger := screen(store))
    index(ledger)
