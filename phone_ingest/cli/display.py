"""What the commands print. Results go to standard output, and progress to standard error."""

import re
import shlex
import shutil
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import TYPE_CHECKING

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeRemainingColumn

from phone_ingest.errors import PhoneError, counted
from phone_ingest.records import Reason

if TYPE_CHECKING:
    from phone_ingest.pipeline.status import Notice, Status

LOG_EVERY_S = 30
LISTED = 20


def say(line: str, *, error: bool = False) -> None:
    """File names and titles stay text: they cannot move the cursor or break the encoding."""
    text = re.sub(r"(?!^\n)[\x00-\x1f\x7f-\x9f\ud800-\udfff]", lambda found: ascii(found[0])[1:-1], line)
    print(text, file=sys.stderr if error else sys.stdout)


def say_some(lines: Sequence[str]) -> None:
    for line in lines[:LISTED]:
        say(line)
    if len(lines) > LISTED:
        say(f"  and {len(lines) - LISTED:,} more; --json lists them all")


def program() -> str:
    """This program, as the user can type it."""
    return "phone-ingest" if shutil.which("phone-ingest") else shlex.quote(sys.argv[0])


@contextmanager
def progress(title: str) -> Iterator[Callable[[float, float], None]]:
    """A bar on a terminal; elsewhere, a line now and then for the night's log."""
    console = Console(stderr=True)
    if not console.is_terminal:
        yield _logged_progress(title)
        return
    columns = title, BarColumn(), TaskProgressColumn(), TimeRemainingColumn(), "left"
    with Progress(*columns, console=console, transient=True) as bar:
        task = bar.add_task(title, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def _logged_progress(title: str) -> Callable[[float, float], None]:
    began = logged = 0.0

    def report(done: float, total: float) -> None:
        nonlocal began, logged
        moment = time.monotonic()
        if not done:
            began = logged = moment
        elif moment - logged >= LOG_EVERY_S and done < total:
            logged, left = moment, timedelta(seconds=round((moment - began) * (total - done) / done))
            say(f"{title}: {done / total:.0%}, {left} left", error=True)

    return report


def clock(hours: float) -> str:
    """
    >>> clock(1234.51)
    '1,234:30:36'
    """
    minutes, seconds = divmod(round(hours * 3600), 60)
    return f"{minutes // 60:,}:{minutes % 60:02d}:{seconds:02d}"


def show_status(status: "Status", as_json: bool) -> None:
    if as_json:
        print(status.model_dump_json())
        return
    for state, notices in (("Rejected", status.rejected), ("Failed", status.failed)):
        say_some([f"{state} {notice.origin}: {notice.detail}" for notice in notices])
    say_some([f"Note: {remark}" for remark in status.remarks])
    for detail, count in Counter(
        notice.detail for notice in status.withheld if notice.reason is not Reason.IN_REVIEW
    ).items():
        say(f"Withheld {count:,}: {detail}")

    say("Recordings: " + (", ".join(f"{n:,} {state}" for state, n in status.recordings.items() if n) or "none"))
    lost = {f"  lost: {reason.replace('_', ' ')}": hours for reason, hours in status.hours_lost.items()}
    for label, hours in {"Audio in": status.hours_in, "Audio out": status.hours_out, **lost}.items():
        say(f"{label:<26}{clock(hours):>12}{hours / (status.hours_in or 1):>8.1%}")
    if status.hours_transcribed:
        say(f"Transcribed, in the latest releases: {clock(status.hours_transcribed)}")
    if status.in_review:
        say(f"Waiting for a steward: {status.in_review:,}; see `phone-ingest review`")
    if status.without_voiceprint_model:
        say(f"Cut without the voiceprint model: {status.without_voiceprint_model:,}, until a run has it")
    for area, latest in status.releases.items():
        if latest.clips:
            contents = f"{counted(latest.clips, 'clip')}, {clock(latest.hours)}, {counted(latest.shards, 'shard')}"
            say(f"{area.capitalize()} release {latest.version} ({contents}): {latest.manifest}")


def exit_if_unfinished(status: "Status") -> None:
    """A rejected file is a finished job. Audio that we could not deal with is not."""
    for state, notices in (("failed", status.failed), ("withheld", _unprotected(status))):
        if notices:
            raise PhoneError(f"{len(notices):,} {state}, such as {notices[0].origin}: {notices[0].detail}")


def _unprotected(status: "Status") -> list["Notice"]:
    return [notice for notice in status.withheld if notice.reason is Reason.UNPROTECTED]
