"""The public names of recordings and people."""

from phone_ingest.records import Person, Recording
from phone_ingest.store.store import Store


def recording_id(store: Store, content: str) -> str:
    return store.pseudonym("recording", content)


def person_id(store: Store, recording: Recording, person: Person) -> str:
    return store.pseudonym("speaker", recording.source, person.id)
