"""A folder with a phone.toml and agreements, driven through the pipeline's functions."""

import json
from datetime import date
from functools import cache

from phone_ingest.pipeline.harvest import harvest
from phone_ingest.pipeline.harvesting.budget import Budget
from phone_ingest.pipeline.judging.facts import standings
from phone_ingest.pipeline.process import process
from phone_ingest.pipeline.release import release
from phone_ingest.settings import load_settings
from phone_ingest.sources.base import Scope
from phone_ingest.sources.registry import configured_sources
from phone_ingest.speech.engine import prepare_engine
from phone_ingest.store import layout
from phone_ingest.store.store import Store
from tests.material import RATE, Release, encoded, talk


@cache
def speech(number, container="mp3", codec="libmp3lame"):
    """About nine seconds of one voice, different for each number."""
    return encoded(talk([0.5 + number / 100, "nicola", "nicola"]).audio, RATE, container, codec)


def _toml(values):
    lines = (
        f"{name} = {value if isinstance(value, date) else json.dumps(value, default=str)}"
        for name, value in values.items()
    )
    return "\n".join([*lines, ""])


class Project:
    def __init__(self, folder):
        self.folder, self.sources = folder, {}
        self.values = {"store": "store", "contact": "steward@example.org", "device": "cpu"}

    def save(self):
        sections = (f"[sources.{name}]\n{_toml(values)}" for name, values in self.sources.items())
        (self.folder / "phone.toml").write_text("\n".join([_toml(self.values), *sections]))
        return load_settings(self.folder / "phone.toml")

    def agree(self, name, **terms):
        usual = {"owner": "A school", "contact": "rights@example.org", "scope": [name], "distribution": True}
        usual |= {"commercial_use": True, "public_license": "CC-BY-4.0", "protection": "none", "voiceprints": True}
        (self.folder / "agreements").mkdir(exist_ok=True)
        (self.folder / f"agreements/{name}.toml").write_text(_toml(usual | terms))

    @property
    def store(self):
        return Store(self.save().store)

    def harvest(self, hours=100, limit=None, dry_run=False, **scope):
        """The report of the only source, or all of them by name."""
        settings = self.save()
        reports = harvest(
            settings.store,
            configured_sources(settings),
            settings,
            Scope(**scope),
            Budget(hours, limit),
            dry_run=dry_run,
        )
        return reports if len(reports) > 1 else reports.popitem()[1]

    def release(self, area="public"):
        settings = self.save()
        process(self.store, prepare_engine(settings), lambda done, total: None)
        release(self.store, settings)
        return Release(settings.store, area)

    def standings(self):
        return {standing.recording.origin: standing for standing in standings(self.store)}

    def original(self, stored):
        return self.store.objects.read(layout.original(stored.content))
