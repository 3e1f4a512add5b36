"""The steward's desk: a small web application over the store."""

from collections.abc import Awaitable, Callable
from importlib.resources import files
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, FastAPI, Form, HTTPException, Query, Request, Response
from fastapi.responses import RedirectResponse
from starlette.exceptions import HTTPException as Refusal

from phone_ingest.errors import PhoneError
from phone_ingest.pipeline.finding.keywords import Corpus
from phone_ingest.pipeline.judging.policy import change_denied_at_desk, denied_at_desk
from phone_ingest.pipeline.judging.standing import Standing
from phone_ingest.pipeline.status import State
from phone_ingest.pipeline.stewarding import review
from phone_ingest.pipeline.stewarding.explain import explanation_of
from phone_ingest.pipeline.stewarding.preview import preview
from phone_ingest.pipeline.stewarding.targets import Request as TakedownRequest
from phone_ingest.records import Area
from phone_ingest.search.query import Query as Words
from phone_ingest.settings import validated
from phone_ingest.steward import listing
from phone_ingest.steward.host import Host, Visitor
from phone_ingest.steward.overview import overview
from phone_ingest.steward.pages import render
from phone_ingest.steward.recording import View
from phone_ingest.steward.visit import Visit
from phone_ingest.store.store import NoStore

PAGE = 100  # rows
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; script-src 'self'; media-src 'self'; "
    "connect-src 'self'; form-action 'self'; frame-ancestors 'self'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",  # or a browser would keep what is later taken down
}


def _visitor() -> Visitor:
    """`desk` puts the host's in its place."""
    raise HTTPException(401)


def _visit(request: Request, visitor: Annotated[Visitor, Depends(_visitor)]) -> Visit:
    return Visit(request, visitor, request.app.state.host)


Visiting = Annotated[Visit, Depends(_visit)]
Typed = Annotated[str, Form()]
Page = Annotated[int, Query(ge=1)]
routes = APIRouter(dependencies=[Depends(_visitor)])


def desk(host: Host) -> FastAPI:
    app = FastAPI(openapi_url=None, exception_handlers={Refusal: _explained, PhoneError: _explained})
    app.state.host, app.dependency_overrides[_visitor] = host, host.visitor
    app.include_router(routes)
    app.middleware("http")(_with_headers)
    return app


@routes.get("/")
def show_overview(visit: Visiting) -> Response:
    store, settings = visit.corpus
    return visit.page("overview", overview=overview(store, visit.accounts, settings.goal_hours))


@routes.get("/review")
def show_cases(visit: Visiting, decided: Literal["approve", "refuse"] | None = None) -> Response:
    return visit.page("cases", cases=visit.cases, decided=decided)


@routes.get("/review/{id}")
def show_case(visit: Visiting, id: str) -> Response:
    case = _case(visit, id)
    obstacle = review.why_no_sample(case.standings)
    sample = review.sample_of(visit.store, case.standings) if visit.visitor.is_steward and not obstacle else []
    must_hear = any(review.has_yet_to_hear(standing, visit.visitor.name) for standing in case.standings)
    return visit.page("case", case=case, sample=sample, obstacle=obstacle, must_hear=must_hear)


@routes.post("/review/{id}/heard", status_code=204)
def note_heard(visit: Visiting, id: str) -> None:
    by = visit.as_steward()
    review.note_heard(visit.store, _case(visit, id).standings, by)


@routes.post("/review/{id}")
def decide(
    visit: Visiting, id: str, act: Annotated[Literal["approve", "refuse"], Form()], why: Annotated[str, Form()] = ""
) -> Response:
    by, case = visit.as_steward(), _case(visit, id)
    (review.approve if act == "approve" else review.refuse)(visit.store, case.id, by, why)
    (visit.host.release_soon if act == "approve" else visit.host.withdraw_soon)(visit.visitor)
    return RedirectResponse(visit.url("review", decided=act), 303)


@routes.get("/recordings")
def show_recordings(visit: Visiting, q: str = "", state: State | Literal[""] = "", page: Page = 1) -> Response:
    found = listing.listed(visit.accounts, visit.visitor.is_steward, q, state or None)
    lines = listing.lines(found.slice(min(len(found), (page - 1) * PAGE), PAGE))
    return visit.page(
        "recordings", lines=lines, count=len(found), q=q, state=state, states=list(State), page=page, size=PAGE
    )


@routes.get("/recordings.csv")
def export_recordings(visit: Visiting, q: str = "", state: State | Literal[""] = "") -> Response:
    sheet = listing.as_sheet(listing.listed(visit.accounts, visit.visitor.is_steward, q, state or None))
    return Response(
        sheet, headers={"Content-Disposition": "attachment; filename=recordings.csv"}, media_type="text/csv"
    )


@routes.get("/recordings/{id}")
def show_recording(visit: Visiting, id: str, page: Page = 1) -> Response:
    standing = visit.standing(id)
    facts = {
        "standing": standing,
        "state": visit.accounts.of(id),
        "found": explanation_of(visit.store, standing),
    }
    return visit.page("recording", 200, view=_view(visit, standing), page=page, size=PAGE, **facts)


@routes.get("/recordings/{id}/clips/{start}")
def play_clip(visit: Visiting, id: str, start: int) -> Response:
    view = _view(visit, visit.standing(id))
    if not view or not (part := next((part for part in view.parts if part.clip.start == start), None)):
        raise HTTPException(404, "There is no such clip.")
    if not view.may_hear(part):
        raise HTTPException(403, "Only a steward may hear this.")
    return visit.audio(view.analysis.bundle, part.clip)


@routes.get("/takedown")
def show_takedown(visit: Visiting, run: str) -> Response:
    visit.as_steward()
    return visit.page("takedown", planned=preview(visit.store, visit.host.takedown_request(run)))


@routes.get("/search")
def show_search(visit: Visiting) -> Response:
    visit.as_steward()
    return _search_page(visit)


@routes.post("/search")  # since a name in a URL would stay in logs and in the browser's history
def search(visit: Visiting, q: Typed = "") -> Response:
    visit.as_steward()
    return _search_page(visit, q)


@routes.post("/search/takedown")
def ask_takedown(
    visit: Visiting, recording: Typed = "", start_s: Typed = "", end_s: Typed = "", reason: Typed = "", q: Typed = ""
) -> Response:
    visit.as_steward()
    asked = {"origin": [visit.standing(recording).recording.id], "start_s": start_s, "end_s": end_s}
    if not reason.strip():
        raise PhoneError("a takedown needs a reason")
    visit.host.ask_takedown(visit.visitor, validated(TakedownRequest, asked, "takedown"), reason)
    return _search_page(visit, q, "The takedown waits under Required Actions. Nothing is erased until it is approved.")


@routes.post("/search/deny")
def deny(visit: Visiting, entry: Typed = "", lift: Annotated[bool, Form()] = False) -> Response:
    by, words = visit.as_steward(), " ".join(Words(entry).spelt)
    with visit.store.objects.lock():
        change_denied_at_desk(visit.store, {entry: None} if lift else {words: by})
    (visit.host.release_soon if lift else visit.host.withdraw_soon)(visit.visitor)
    notice = "It is off the deny list." if lift else "It is on the deny list, and is being taken out of every release."
    return _search_page(visit, notice=notice)


@routes.get("/desk.js")
def script() -> Response:
    return Response(files(__package__).joinpath("templates/desk.js").read_bytes(), media_type="text/javascript")


def _search_page(visit: Visit, q: str = "", notice: str = "") -> Response:
    corpus = Corpus(visit.accounts.ledger)
    found = corpus.find(Words(q), limit=PAGE) if q.strip() else None
    standings = {
        s.recording.id: s for s in corpus.ledger.standings({hit.recording for hit in found.hits} if found else ())
    }
    denied = denied_at_desk(visit.store)
    return visit.page(
        "search", q=q, found=found, standings=standings, coverage=corpus.coverage, denied=denied, notice=notice
    )


def _case(visit: Visit, id: str) -> review.Case:
    if case := next((case for case in visit.cases if case.id == id), None):
        return case
    raise HTTPException(404, "This case has been decided, or its recordings have changed.")


def _view(visit: Visit, standing: Standing) -> View | None:
    analyses = visit.store.catalogue.analyses.read([standing.recording.content or ""])
    # Until the accounts have caught up with a new analysis, they cannot say what of it is personal.
    is_current = analyses and standing.outcome and analyses[0].id == standing.outcome.id
    is_out = standing.area is Area.PUBLIC and visit.accounts.of(standing.recording.id).state == State.RELEASED
    return View(standing, analyses[0], visit.visitor.is_steward, is_out) if is_current else None


async def _explained(request: Request, error: Exception) -> Response:
    if isinstance(error, Refusal):
        status, message = error.status_code, error.detail
    elif isinstance(error, NoStore):
        status, message = 200, "Nothing has been harvested yet. Unpause phone_nightly, or trigger it."
    else:
        status, message = 409, str(error)
    return Response(render("message", desk=None, message=message), status, media_type="text/html")


async def _with_headers(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
    response = await answer(request)
    response.headers.update(HEADERS)
    return response
