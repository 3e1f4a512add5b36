"""What recognizers heard in a recording, kept so that nothing is recognized twice."""

import json

from phone_ingest.store import layout
from phone_ingest.store.objects import Missing, Objects
from phone_ingest.timeline import Span

Heard = dict[str, dict[Span, list[str]]]
"""By model."""


def read_heard(objects: Objects, content: str, language: str) -> Heard:
    try:
        stored = json.loads(objects.read(layout.heard(content, language)))
    except Missing:
        return {}
    return {model: {Span(*span): words for span, words in heard} for model, heard in stored.items()}


def write_heard(objects: Objects, content: str, language: str, heard: Heard) -> None:
    stored = {model: list(spans.items()) for model, spans in heard.items()}
    objects.write(layout.heard(content, language), json.dumps(stored).encode())
