"""Commands over the sources in phone.toml: the night's work, whole or step by step."""

import json
import sys
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from phone_ingest.cli.options import ConfigOption, JsonOption, StoreOption, existing_store, settings_from, store_url

if TYPE_CHECKING:
    from phone_ingest.pipeline.harvest import Report
    from phone_ingest.settings import Settings

TEMPLATES = Path(__file__).with_name("templates")

Sources = Annotated[list[str] | None, Option("--source", metavar="NAME", help="Only this source. Repeatable.")]
Since = Annotated[datetime | None, Option(formats=["%Y-%m-%d"], metavar="YYYY-MM-DD", help="Published on or after.")]
Until = Annotated[datetime | None, Option(formats=["%Y-%m-%d"], metavar="YYYY-MM-DD", help="Published on or before.")]
Ids = Annotated[
    list[str] | None, Option("--id", metavar="ID", help="Only this book, video, sitting or file. Repeatable.")
]
Hours = Annotated[float | None, Option(min=0.001, help="The budget. Default: the `night_hours` setting.")]
Limit = Annotated[int | None, Option(min=1, help="The most recordings to take.")]


def init(
    folder: Annotated[Path, Argument(metavar="[DIR]")] = Path(),
    contact: Annotated[str | None, Option(help="Your e-mail address or site, sent with every request.")] = None,
) -> None:
    """Write a commented phone.toml, and a draft agreement for CLIPS."""
    from phone_ingest.cli import display
    from phone_ingest.errors import PhoneError

    if (folder / "phone.toml").exists():
        raise PhoneError(f"{folder / 'phone.toml'} already exists")
    if contact is None and sys.stdin.isatty():
        contact = input("Your e-mail address or site, which the sources ask for: ")
    for template in sorted(TEMPLATES.rglob("*.toml")):
        if not (target := folder / template.relative_to(TEMPLATES)).exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            line = f"contact = {json.dumps(' '.join((contact or '').split()), ensure_ascii=False)}"
            target.write_text(template.read_text("utf-8").replace('contact = ""', line), "utf-8")
            display.say(f"Wrote {target}")
    first = "" if contact else "set `contact` in phone.toml, then "
    display.say(f"Next: {first}{display.program()} doctor, and {display.program()} run --limit 3")


def doctor(store: StoreOption = None, config: ConfigOption = None) -> None:
    """Check each source, the agreements, the models, the GPU and the store."""
    from phone_ingest.cli import display
    from phone_ingest.pipeline.doctor import examine

    settings, all_well = settings_from(config), True
    for subject, is_well, detail in examine(store_url(store, settings), settings):
        display.say(f"{'ok  ' if is_well else 'FAIL'}  {subject}: {detail}")
        all_well &= is_well
    raise Exit(not all_well)


def harvest(
    source: Sources = None,
    since: Since = None,
    until: Until = None,
    ids: Ids = None,
    hours: Hours = None,
    limit: Limit = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Show what would be taken, and what it would need.")] = False,
    store: StoreOption = None,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Fetch what the sources have and the store lacks."""
    from phone_ingest.cli import reports

    settings = settings_from(config)
    found = _harvest(store_url(store, settings), settings, source, since, until, ids, hours, limit, dry_run)
    reports.show_harvest(found, as_json, settings.cores if dry_run else None)
    reports.exit_if_harvest_failed(found)


def process(store: StoreOption = None, as_json: JsonOption = False, config: ConfigOption = None) -> None:
    """Cut what has been harvested into clips."""
    from phone_ingest.cli import display
    from phone_ingest.pipeline.process import process
    from phone_ingest.pipeline.status import status
    from phone_ingest.speech.engine import prepare_engine

    opened = existing_store(store, settings := settings_from(config))
    with display.progress("Processing") as progress:
        process(opened, prepare_engine(settings), progress)
    display.show_status(summary := status(opened), as_json)
    display.exit_if_unfinished(summary)


def release(store: StoreOption = None, as_json: JsonOption = False, config: ConfigOption = None) -> None:
    """Publish what is ready, and take out what has lost its right."""
    from phone_ingest.cli import display
    from phone_ingest.pipeline.release import release
    from phone_ingest.pipeline.status import status

    opened = existing_store(store, settings := settings_from(config))
    release(opened, settings)
    display.show_status(summary := status(opened), as_json)
    display.exit_if_unfinished(summary)


def run(
    source: Sources = None,
    since: Since = None,
    until: Until = None,
    ids: Ids = None,
    hours: Hours = None,
    limit: Limit = None,
    store: StoreOption = None,
    config: ConfigOption = None,
) -> None:
    """Harvest, process and release."""
    from phone_ingest.cli import display, reports
    from phone_ingest.pipeline.process import process
    from phone_ingest.pipeline.release import withdraw
    from phone_ingest.speech.engine import prepare_engine
    from phone_ingest.store.store import store_if_any

    settings = settings_from(config)
    url, engine = store_url(store, settings), prepare_engine(settings)
    if opened := store_if_any(url):
        withdraw(opened, settings)  # an expired right does not wait for the night's work
    reports.show_harvest(found := _harvest(url, settings, source, since, until, ids, hours, limit, False), False, None)
    with display.progress("Processing") as progress:
        process(existing_store(url, settings), engine, progress)
    release(url, False, config)
    reports.exit_if_harvest_failed(found)


def _harvest(
    url: str,
    settings: "Settings",
    names: list[str] | None,
    since: datetime | None,
    until: datetime | None,
    ids: list[str] | None,
    hours: float | None,
    limit: int | None,
    dry_run: bool,
) -> dict[str, "Report"]:
    from phone_ingest.pipeline.harvest import harvest
    from phone_ingest.pipeline.harvesting.budget import Budget
    from phone_ingest.sources.base import Scope
    from phone_ingest.sources.registry import chosen_sources

    scope = Scope(since.date() if since else None, until.date() if until else None, frozenset(ids or ()))
    chosen = chosen_sources(settings, names)
    return harvest(url, chosen, settings, scope, Budget(hours or settings.night_hours, limit), dry_run=dry_run)
