"""One request to the desk: who makes it, and the store as it then stands."""

import tempfile
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import urlencode, urlsplit

from fastapi import HTTPException, Request, Response
from fastapi.responses import FileResponse
from starlette.background import BackgroundTask

from phone_ingest.pipeline.judging.standing import Standing
from phone_ingest.pipeline.status import Accounts, latest_releases
from phone_ingest.pipeline.stewarding.review import Case, cases_of
from phone_ingest.records import Clip, now
from phone_ingest.settings import Settings
from phone_ingest.steward.host import Host, Visitor
from phone_ingest.steward.pages import render
from phone_ingest.store.store import Store

_last_accounts: dict[object, Accounts] = {}


@dataclass
class Visit:
    request: Request
    visitor: Visitor
    host: Host

    @cached_property
    def corpus(self) -> tuple[Store, Settings]:
        return self.host.corpus()

    @property
    def store(self) -> Store:
        return self.corpus[0]

    @cached_property
    def accounts(self) -> Accounts:
        """They are kept until the catalogue, the day or a release changes."""
        global _last_accounts
        tables = tuple(table.version() for table in self.store.catalogue.tables)
        key = self.store.pseudonym(self.store.objects.url), tables, now().date(), *latest_releases(self.store).values()
        accounts = _last_accounts.get(key) or Accounts(self.store)
        _last_accounts = {key: accounts}
        return accounts

    def may_see(self, standing: Standing) -> bool:
        return self.visitor.is_steward or not standing.is_secret

    @property
    def cases(self) -> list[Case]:
        return [case for case in cases_of(self.accounts.ledger) if all(map(self.may_see, case.standings))]

    def standing(self, id: str) -> Standing:
        for standing in self.accounts.ledger.where("id = $id AND NOT is_replaced", id=id):
            if not self.may_see(standing):
                self.as_steward()
            return standing
        raise HTTPException(404, "There is no such recording. It may have been taken down.")

    def as_steward(self) -> str:
        """The visitor's name, if they may decide."""
        if not self.visitor.is_steward:
            raise HTTPException(403, "Only a steward may do this.")
        # Another site on the same host, such as another port of localhost, is sent the login cookie too.
        if self.request.method != "GET" and not self._is_same_origin:
            raise HTTPException(403, "A decision must come from the desk's own page.")
        return self.visitor.name

    @property
    def _is_same_origin(self) -> bool:
        """Over plain HTTP a browser sends only `Origin`, and a script sends neither."""
        headers = self.request.headers
        if site := headers.get("sec-fetch-site"):
            return site == "same-origin"
        return "origin" not in headers or urlsplit(headers["origin"]).netloc == headers.get("host")

    def url(self, path: str = "", **query: object) -> str:
        asked = urlencode({name: value for name, value in query.items() if value})
        return f"{self.request.scope['root_path']}/{path}{'?' * bool(asked)}{asked}"

    def page(self, template: str, status: int = 200, **values: object) -> Response:
        return Response(render(template, desk=self, **values), status, media_type="text/html")

    def audio(self, bundle: str | None, clip: Clip) -> Response:
        """As a file, for the sake of range requests: without them no browser seeks, and Safari does not play."""
        file = tempfile.NamedTemporaryFile(buffering=0)  # noqa: SIM115 (closed once it is sent)
        file.write(self.store.objects.read(bundle or "", clip.offset, clip.size))
        return FileResponse(file.name, media_type="audio/flac", background=BackgroundTask(file.close))
