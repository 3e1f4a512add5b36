"""What a harvest prints."""

import json
from collections.abc import Mapping

from phone_ingest.cli.display import clock, say, say_some
from phone_ingest.errors import PhoneError
from phone_ingest.pipeline.harvest import Report

# For an hour of audio, as docs/performance.md measures them. Clips are kept once unpacked and once in shards.
CLIP_BYTES, CORE_SECONDS = 2 * 60e6, 40


def show_harvest(reports: Mapping[str, Report], as_json: bool, cores_if_dry_run: int | None) -> None:
    hours = sum(report.hours for report in reports.values())
    disk = sum(report.original_bytes for report in reports.values()) + hours * CLIP_BYTES
    if as_json:
        sources = {name: report.model_dump(mode="json") for name, report in reports.items()}
        print(json.dumps({"sources": sources, "disk_bytes": round(disk), "core_seconds": round(hours * CORE_SECONDS)}))
        return
    for name, report in reports.items():
        terms = ", ".join(f"{terms} {clock(hours)}" for terms, hours in report.hours_by_terms.items())
        verb = "would take" if cores_if_dry_run else "took"
        say(
            f"{name}: {verb} {report.recordings:,} recordings, {clock(report.hours)}" + (f" ({terms})" if terms else "")
        )
        say_some([f"  left out {notice.origin}: {notice.detail}" for notice in report.rejected])
        say_some([f"  {'FAILED' if p.is_failure else 'note'} {p.origin}: {p.detail}" for p in report.problems])
        if report.stopped:
            say(f"  stopped: {report.stopped}")
    if cores_if_dry_run:
        compute = clock(hours * CORE_SECONDS / cores_if_dry_run / 3600)
        say(f"They would need about {disk / 1e9:,.1f} GB in the store, and {compute} on {cores_if_dry_run} CPU cores.")


def exit_if_harvest_failed(reports: Mapping[str, Report]) -> None:
    if failed := [problem for report in reports.values() for problem in report.problems if problem.is_failure]:
        raise PhoneError(
            f"{len(failed):,} failed and will be tried again, such as {failed[0].origin}: {failed[0].detail}"
        )
