"""The steps that a steward approves, and what the steward is shown."""

from urllib.parse import urlencode

from airflow.sdk.exceptions import AirflowSkipException

from phone_ingest.airflow.steps import Params, approver, connected, listed, opened, quoted
from phone_ingest.cli import display, reports
from phone_ingest.cli.takedown import show_unreached
from phone_ingest.errors import PhoneError, counted
from phone_ingest.pipeline import release
from phone_ingest.pipeline.harvesting.imports import Import
from phone_ingest.pipeline.stewarding.preview import preview
from phone_ingest.pipeline.stewarding.targets import KINDS, Request, seconds
from phone_ingest.pipeline.takedown import record_takedown
from phone_ingest.settings import validated
from phone_ingest.steward.pages import duration
from phone_ingest.store.store import store_if_any

LISTED = 10


def pack() -> str:
    with opened() as (store, settings):
        if not (draft := release.pack(store, settings)):
            raise AirflowSkipException("nothing has changed since the last release")
        return draft


def verify() -> None:
    with opened() as (store, settings):
        release.verify_draft(store, settings)


def describe_release() -> str | None:
    with opened() as (store, settings):
        if not settings.approve_releases:
            return None
        lines = []
        for area, draft in release.drafts(store).items():
            new, old = draft.manifest, draft.follows
            lines.append(
                f"- **{area}/** version {new.version}: {counted(new.nsamples, 'sample')} and {duration(new.hours)}, "
                f"from {old.nsamples if old else 0:,} and {duration(old.hours if old else 0)}"
            )
        return "\n".join(["It is packed and verified, and waits in `private/`.", "", *lines]) if lines else None


def publish(draft: str, response: Params | None) -> bool:
    with opened() as (store, settings):
        is_current = release.draft_id(store) == draft
        by = approver(response) if is_current and (response or settings.approve_releases) else None
        return is_current and release.publish(store, settings, draft, by)


def inspect_import(params: Params) -> str:
    with connected() as (url, settings):
        return _import(params).terms_id(url, settings)


def describe_import(params: Params) -> str:
    with connected() as (url, settings):
        asked = _import(params)
        terms, report = asked.terms(url, settings), asked.inspect(url, settings)
        if report.trouble and not report.recordings:
            raise PhoneError(report.trouble)
    found = [(p.origin, p.detail) for p in report.problems] + [(n.origin, n.detail) for n in report.rejected]
    remarks = [f"- {quoted(origin)}: {quoted(detail)}" for origin, detail in found]
    shown = "owner", "confirmed", "distribution", "public_license", "expires", "protection", "disguise", "voiceprints"
    return "\n".join(
        [
            f"**{counted(report.recordings, 'new recording')}, {duration(report.hours)}**, under this agreement:\n",
            *(f"- {name.replace('_', ' ')}: {quoted(getattr(terms, name))}" for name in shown),
            f"\nRemarks on its files: {len(remarks):,}\n",
            *remarks[:LISTED],
        ]
    )


def take_import(params: Params, terms: str, response: Params | None) -> None:
    with connected() as (url, settings):
        report = (taken := _import(params)).take(url, settings, terms, approver(response))
        reports.show_harvest({taken.folder: report}, as_json=False, cores_if_dry_run=None)
        if report.trouble:
            raise PhoneError(report.trouble)


def takedown_request(params: Params) -> Request:
    times = {f"{name}_s": seconds(params[name]) for name in ("start", "end") if params.get(name)}
    return validated(Request, {kind: listed(params, kind) for kind in KINDS} | times, "takedown")


def takedown_params(request: Request, reason: str) -> dict[str, object]:
    """The form, filled in. Seven decimals name a sample."""
    times = {name: f"{at:.7f}" for name, at in (("start", request.start_s), ("end", request.end_s)) if at is not None}
    return {"reason": reason, **{kind: list(names) for kind in KINDS if (names := getattr(request, kind))}, **times}


def describe_takedown(params: Params, desk_url: str, run: str) -> str | None:
    """In sums, since Airflow's database keeps it. The desk has the names and the audio."""
    with connected() as (url, _):
        if not (store := store_if_any(url)):
            raise PhoneError(f"there is no store at {url}")
        planned = preview(store, takedown_request(params))
    if not planned.recordings:
        raise AirflowSkipException("it has already been taken down")
    length = duration(sum(loss.seconds for loss in planned.recordings) / 3600)
    similar = len(planned.similar_voices)
    staying = f"{counted(similar, 'similar voice')} will stay." if similar else ""
    if planned.exports:
        staying += f" It cannot reach the copies in {counted(len(planned.exports), 'export')}."
    return (
        f"**{length} of {counted(len(planned.recordings), 'recording')}** will be erased, with "
        f"{counted(planned.samples, 'released sample')}. This cannot be undone. {staying}\n\n"
        f"[See and hear what will go]({desk_url}/takedown?{urlencode({'run': run})})"
    )


def take_down(params: Params, response: Params | None) -> str | None:
    with opened() as (store, settings):
        receipt = record_takedown(store, takedown_request(params), approver(response), params["reason"])
        release.withdraw(store, settings)
    display.say(f"Erased: receipt {receipt.id}" if receipt else "It has already been taken down.")
    show_unreached(receipt.exports if receipt else ())
    return receipt.id if receipt else None


def _import(params: Params) -> Import:
    return validated(Import, {name: params[name].strip() for name in Import.model_fields}, "import")
