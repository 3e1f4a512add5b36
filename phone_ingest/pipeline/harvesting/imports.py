"""Takes a donation or a CLIPS folder from the inbox, under an agreement, with no section in the settings."""

import math
import os
from pathlib import Path
from typing import Literal

from phone_ingest.errors import PhoneError
from phone_ingest.pipeline.harvest import Report, harvest
from phone_ingest.pipeline.harvesting.budget import Budget
from phone_ingest.pipeline.judging.policy import gate_of
from phone_ingest.records import BUILT, Act, Decision, Record, digest, now
from phone_ingest.rights.agreements import Agreement
from phone_ingest.settings import Settings
from phone_ingest.sources.base import Scope, Source
from phone_ingest.sources.clips import Clips
from phone_ingest.sources.donation import Donation
from phone_ingest.store.store import Store, store_if_any


class Import(Record):
    kind: Literal["donation", "clips"]
    folder: str
    """In the inbox. Its name becomes the source's."""
    agreement: str

    def terms(self, store_url: str, settings: Settings) -> Agreement:
        """Raises unless they would hold for it. CLIPS may come in under a draft, and is then internal."""
        agreement = gate_of(store_if_any(store_url), settings).policy.agreements.get(self.agreement)
        if agreement is None:
            raise PhoneError(f"there is no agreement {self.agreement} in {settings.agreements}")
        if not agreement.covers_any(self.folder, str(self._path(settings))):
            raise PhoneError(f'the agreement {self.agreement} leaves it out: add "{self.folder}" to its scope')
        if self.kind == "donation" and (not agreement.confirmed or agreement.has_expired(now().date())):
            raise PhoneError(f"the agreement {self.agreement} has expired or is not confirmed")
        return agreement

    def inspect(self, store_url: str, settings: Settings) -> Report:
        """Changes nothing."""
        return self._harvest(store_url, settings, dry_run=True)

    def terms_id(self, store_url: str, settings: Settings) -> str:
        return digest(self.terms(store_url, settings).model_dump_json())

    def take(self, store_url: str, settings: Settings, approved_terms: str, by: str) -> Report:
        if self.terms_id(store_url, settings) != approved_terms:
            raise PhoneError(f"the agreement {self.agreement} has changed since it was shown: start the import again")
        store, why = Store(store_url, create=True), f"under the agreement {self.agreement}"
        with store.objects.lock():
            store.catalogue.decisions.put([Decision(subject=self.folder, act=Act.IMPORTED, by=by, why=why)])
        return self._harvest(store_url, settings, dry_run=False)

    def _harvest(self, store_url: str, settings: Settings, dry_run: bool) -> Report:
        path = self._path(settings)
        source: Source = Clips(path=path) if self.kind == "clips" else Donation(path=path, agreement=self.agreement)
        return harvest(store_url, {self.folder: source}, settings, Scope(), Budget(math.inf), dry_run=dry_run)[
            self.folder
        ]

    def _path(self, settings: Settings) -> Path:
        """Only a name that the inbox lists will do, so that a form cannot reach the worker's other files."""
        inbox = Path(os.path.abspath(settings.inbox))  # noqa: PTH100 (as origins are written)
        names = sorted(path.name for path in inbox.glob("[!.]*") if not path.is_symlink())
        if self.folder not in names:
            raise PhoneError(f"there is no {self.folder!r} in {inbox}, which has {', '.join(names[:20]) or 'nothing'}")
        if self.folder in (*settings.sources, BUILT):
            raise PhoneError(f"a source is already called {self.folder}: rename the folder")
        return inbox / self.folder
