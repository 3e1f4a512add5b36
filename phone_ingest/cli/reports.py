"""What a harvest prints."""

import json
from collections.abc import Mapping, Sequence

from phone_ingest.cli.display import clock, say, say_some
from phone_ingest.errors import PhoneError, counted
from phone_ingest.pipeline.harvest import Report
from phone_ingest.pipeline.processing.needs import Need, hours_of

# For an hour of audio, as docs/performance.md measures them. Clips are kept once unpacked and once in shards.
CLIP_BYTES, CORE_SECONDS, ANONYMIZING_CORE_SECONDS = 2 * 60e6, 40, 1_000


def show_harvest(reports: Mapping[str, Report], as_json: bool, cores_if_dry_run: int | None) -> None:
    hours = sum(report.hours for report in reports.values())
    disk = sum(report.original_bytes for report in reports.values()) + hours * CLIP_BYTES
    core_seconds = _core_seconds(hours, sum(report.hours_to_anonymize for report in reports.values()))
    if as_json:
        sources = {name: report.model_dump(mode="json") for name, report in reports.items()}
        print(json.dumps({"sources": sources, "disk_bytes": round(disk), "core_seconds": round(core_seconds)}))
        return
    for name, report in reports.items():
        terms = ", ".join(f"{terms} {clock(hours)}" for terms, hours in report.hours_by_terms.items())
        verb = "would take" if cores_if_dry_run else "took"
        say(
            f"{name}: {verb} {counted(report.recordings, 'recording')}, {clock(report.hours)}"
            + (f" ({terms})" if terms else "")
        )
        say_some([f"  left out {notice.origin}: {notice.detail}" for notice in report.rejected])
        say_some([f"  {'FAILED' if p.is_failure else 'note'} {p.origin}: {p.detail}" for p in report.problems])
        if report.stopped:
            say(f"  stopped: {report.stopped}")
    if cores_if_dry_run:
        compute = clock(core_seconds / cores_if_dry_run / 3600)
        say(f"They would need about {disk / 1e9:,.1f} GB in the store, and {compute} on {cores_if_dry_run} CPU cores.")


def show_cost(needed: Sequence[Need], cores: int) -> None:
    anonymized = hours_of([need for need in needed if need.brief.protection.anonymizes])
    compute = clock(_core_seconds(hours_of(needed), anonymized) / cores / 3600)
    amount = f"{counted(len(needed), 'recording')}, {clock(hours_of(needed))}"
    say(f"To be cut: {amount}; about {compute} on {cores} CPU cores.")


def exit_if_harvest_failed(reports: Mapping[str, Report]) -> None:
    if failed := [problem for report in reports.values() for problem in report.problems if problem.is_failure]:
        raise PhoneError(
            f"{len(failed):,} failed and will be tried again, such as {failed[0].origin}: {failed[0].detail}"
        )


def _core_seconds(hours: float, anonymized: float) -> float:
    return hours * CORE_SECONDS + anonymized * ANONYMIZING_CORE_SECONDS
