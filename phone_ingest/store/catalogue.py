"""The catalogue: all the tables of a store."""

from typing import Any

from phone_ingest.records import (
    Allotment,
    Analysis,
    Decision,
    Draw,
    Echo,
    Entry,
    Export,
    IndexEntry,
    Note,
    Recording,
    Screening,
    ShardLineage,
    Takedown,
    Voices,
    Work,
)
from phone_ingest.store.layout import CATALOGUE
from phone_ingest.store.objects import Objects
from phone_ingest.store.table import Table


class Catalogue:
    def __init__(self, objects: Objects) -> None:
        self.recordings = Table(objects, "recordings", Recording, "id")
        self.analyses = Table(objects, "analyses", Analysis, "content", read_together=1_000)
        self.shards = Table(objects, "shards", ShardLineage, "url", read_together=32)
        self.echoes = Table(objects, "echoes", Echo, "id")
        self.works = Table(objects, "works", Work, "id")
        self.decisions = Table(objects, "decisions", Decision, "id")
        self.notes = Table(objects, "notes", Note, "name")
        self.screenings = Table(objects, "screenings", Screening, "content")
        self.allotments = Table(objects, "allotments", Allotment, "content")
        self.takedowns = Table(objects, "takedowns", Takedown, "id")
        self.exports = Table(objects, "exports", Export, "id")
        self.index = Table(objects, "index", IndexEntry, "content")
        self.voices = Table(objects, "voices", Voices, "content")
        self.ledger = Table(objects, "ledger", Entry, "id")
        self._objects = objects

    @property
    def tables(self) -> list[Table[Any]]:
        return [table for table in vars(self).values() if isinstance(table, Table)]

    def forget_history(self) -> None:
        for table in self.tables:
            table.forget_history()
        self._objects.forget_versions(f"{CATALOGUE}/")

    def draw(self) -> Draw:
        return Draw.model_validate_json(self.note("splits") or "{}")

    def put_draw(self, draw: Draw) -> None:
        self.put_note("splits", draw.model_dump_json())

    def note(self, name: str) -> str | None:
        return next((note.value for note in self.notes.read([name])), None)

    def put_note(self, name: str, value: str) -> None:
        self.notes.put([Note(name=name, value=value)])
