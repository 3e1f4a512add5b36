"""Commands that look after a store."""

import sys
from typing import Annotated

from typer import Argument, Exit, Option, confirm

from phone_ingest.cli.nightly import Ids, Sources
from phone_ingest.cli.options import ConfigOption, StoreOption, existing_store, settings_from, store_url


def reprocess(
    source: Sources = None,
    ids: Ids = None,
    yes: Annotated[bool, Option("--yes", help="Do not ask.")] = False,
    store: StoreOption = None,
    config: ConfigOption = None,
) -> None:
    """Cut old recordings again with today's settings and models, after showing the cost."""
    from phone_ingest.cli import display, reports
    from phone_ingest.errors import PhoneError
    from phone_ingest.pipeline.judging.ledger import Ledger
    from phone_ingest.pipeline.process import due, process
    from phone_ingest.pipeline.processing.needs import Redo
    from phone_ingest.speech.engine import prepare_engine

    opened = existing_store(store, settings := settings_from(config))
    engine, redo = prepare_engine(settings), Redo(sources=frozenset(source or ()), ids=frozenset(ids or ()))
    if not any(redo.chosen(Ledger(opened))):
        raise PhoneError("no recording has that source and id")
    reports.show_cost(needed := due(opened, engine, redo=redo), settings.cores)
    if not needed:
        return
    if not yes and not (sys.stdin.isatty() and confirm("Go on? Their clips may change, and get new keys")):
        raise PhoneError("nothing was done; --yes does it without asking")
    with display.progress("Processing") as progress:
        failed = process(opened, engine, progress, redo)
    if failed:
        raise PhoneError(
            f"{len(failed):,} failed and keep the clips that they had: {next(iter(failed.values())).detail}"
        )
    display.say("Done. The next release has the new clips.")


def upkeep(store: StoreOption = None, config: ConfigOption = None) -> None:
    """Apply expired agreements, remove orphans, compact the catalogue and verify some shards."""
    from phone_ingest.cli.display import say
    from phone_ingest.pipeline.maintaining.upkeep import compact, remove_orphans, verify_in_turn
    from phone_ingest.pipeline.release import withdraw

    withdraw(opened := existing_store(store, settings := settings_from(config)), settings)
    say(f"Removed {remove_orphans(opened) / 1e6:,.1f} MB of orphans")
    compact(opened)
    for line in (problems := verify_in_turn(opened, settings)) or ["This turn's shards are whole."]:
        say(line)
    raise Exit(bool(problems))


def backup(
    to: Annotated[str | None, Argument(help="A folder or s3://bucket/prefix. Default: the `backup` setting.")] = None,
    store: StoreOption = None,
    config: ConfigOption = None,
) -> None:
    """Copy what has changed to a backup, which every later takedown then reaches too."""
    from phone_ingest.cli.display import say
    from phone_ingest.errors import PhoneError
    from phone_ingest.pipeline.maintaining.backup import Backup, back_up_whole

    opened = existing_store(store, settings := settings_from(config))
    before = Backup.read(opened).url
    if not (url := to or settings.backup or before):
        raise PhoneError("say where the backup goes, here or as `backup` in phone.toml")
    back_up_whole(opened, url)
    say(f"Backed up to {(current := Backup.read(opened).url)}. It holds the secret key and the originals.")
    if before not in (None, current):
        say(f"Takedowns no longer reach the backup at {before}: delete it.")


def restore(
    backup: Annotated[str, Argument(help="What `backup` wrote, or a copy of it.")],
    newest: Annotated[
        str | None, Option(metavar="PLACE", help="The newest backup or store, if it has moved. It has the takedowns.")
    ] = None,
    store: StoreOption = None,
    config: ConfigOption = None,
) -> None:
    """Make a new store from a backup, without anything that was taken down since."""
    from phone_ingest.cli.display import say
    from phone_ingest.pipeline.maintaining.restore import restore

    restored = restore(backup, store_url(store, settings := settings_from(config)), settings, newest)
    say(f"Restored to {restored.objects.url}. Next: verify, release, and backup.")
