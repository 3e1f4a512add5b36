"""Brings all that is worked out from the analyses into step with them."""

from phone_ingest.pipeline.finding.indexing import index
from phone_ingest.pipeline.judging.screening import screen
from phone_ingest.pipeline.splitting.voices import gather_voices
from phone_ingest.store.store import Store


def derive(store: Store) -> None:
    """The caller holds the lock."""
    gather_voices(ledger := screen(store))
    index(ledger)
