"""Commands for what a release promises its readers: its splits, and its name."""

import sys
from collections import defaultdict
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Context, Option, Typer, confirm

from phone_ingest.cli.options import ConfigOption, JsonOption, StoreOption, existing_store, settings_from
from phone_ingest.cli.steward import By

if TYPE_CHECKING:
    from phone_ingest.pipeline.splitting.split_report import SplitReport

splits = Typer(rich_markup_mode=None)


@splits.callback(invoke_without_command=True)
def show(context: Context, store: StoreOption = None, as_json: JsonOption = False, config: ConfigOption = None) -> None:
    """Show dev and test, and what is kept out of train for their sake. Or freeze them."""
    if context.invoked_subcommand:
        return
    from phone_ingest.pipeline.splitting.split_report import split_report

    report = split_report(existing_store(store, settings_from(config)))
    if as_json:
        print(report.model_dump_json())
    else:
        _show(report)


@splits.command()
def freeze(
    by: By,
    yes: Annotated[bool, Option("--yes", help="Do not ask.")] = False,
    store: StoreOption = None,
    config: ConfigOption = None,
) -> None:
    """Fix dev and test for good, as the latest release has them."""
    from phone_ingest.cli.display import say
    from phone_ingest.errors import PhoneError
    from phone_ingest.pipeline.splitting.split_report import split_report
    from phone_ingest.pipeline.splitting.splits import freeze

    seen = (opened := existing_store(store, settings_from(config))).catalogue.draw()
    _show(report := split_report(opened))
    if (
        seen.held
        and report.is_released
        and not yes
        and not (sys.stdin.isatty() and confirm("Freeze them? This cannot be undone"))
    ):
        raise PhoneError("nothing was frozen; --yes does it without asking")
    freeze(opened, seen, by)
    say("Frozen. The next release says so.")


@splits.command()
def redraw(store: StoreOption = None, config: ConfigOption = None) -> None:
    """Choose provisional dev and test sets again, from today's corpus and settings."""
    from phone_ingest.cli.display import say
    from phone_ingest.pipeline.judging.policy import record_policy
    from phone_ingest.pipeline.splitting.splits import redraw

    record_policy(opened := existing_store(store, settings := settings_from(config)), settings)
    made = redraw(opened, settings.splits)
    say("Drawn. The next release has them." if made.held else "It cannot be divided yet, so all is train.")


def tag(
    name: Annotated[str, Argument(help="Such as v1.0.")],
    delete: Annotated[bool, Option("--delete", help="Let the releases of that name expire.")] = False,
    store: StoreOption = None,
    config: ConfigOption = None,
) -> None:
    """Name the latest releases, and keep them for good."""
    from phone_ingest.cli.display import say
    from phone_ingest.pipeline.release import tag

    for area, version in tag(existing_store(store, settings_from(config)), name, not delete).items():
        say(f"{area.capitalize()} release {version} is {'no longer ' * delete}{name}")


def _show(report: "SplitReport") -> None:
    from phone_ingest.cli.display import clock, say, say_some
    from phone_ingest.errors import counted

    states = {
        "none": "All is train: it cannot be divided yet.",
        "provisional": "Provisional.",
        "frozen": "Frozen.",
    }
    say(states[report.firmness] + ("" if report.is_released else " The latest releases, below, have older splits."))
    for split, hours in report.transcribed_hours.items():
        say(f"{split:<6}{clock(hours)} transcribed")
        if found := report.balance.get(split):
            say(f"  {counted(found.speakers, 'speaker')}, the largest with {found.largest_speaker:.0%}")
            for heading, shares in found.shares.items():
                say(f"  {heading}: " + ", ".join(f"{value} {share:.0%}" for value, share in shares.items()))
    if report.kept_out:
        totals = defaultdict[str, float](float)
        for entry in report.kept_out:
            totals[entry.shares] += entry.hours
        say("Kept out of train, by " + ", ".join(f"{shares} {clock(hours)}" for shares, hours in totals.items()))
        say_some([f"  {clock(entry.hours)}  shares a {entry.shares}  {entry.origin}" for entry in report.kept_out])
