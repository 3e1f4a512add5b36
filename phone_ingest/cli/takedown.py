"""Commands that erase, and list what was erased."""

import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import BadParameter, Option, confirm

from phone_ingest.cli.options import ConfigOption, JsonOption, StoreOption, existing_store, settings_from
from phone_ingest.cli.steward import By

if TYPE_CHECKING:
    from phone_ingest.pipeline.stewarding.preview import Preview
    from phone_ingest.records import Unreached


def _time(text: str) -> float:
    from phone_ingest.errors import PhoneError
    from phone_ingest.pipeline.stewarding.targets import seconds

    try:
        return seconds(text)
    except PhoneError as error:
        raise BadParameter(str(error)) from error


def takedown(
    reason: Annotated[str, Option(metavar="TEXT", help="Kept in the receipt, so name nobody in it.")],
    by: By,
    origin: Annotated[list[str] | None, Option(metavar="ORIGIN", help="A file, folder, URL, work or source.")] = None,
    start: Annotated[float | None, Option("--from", metavar="TIME", parser=_time, help="With one origin.")] = None,
    end: Annotated[float | None, Option("--to", metavar="TIME", parser=_time)] = None,
    speaker: Annotated[list[str] | None, Option(metavar="ID", help="A speaker_id, or SOURCE:PERSON.")] = None,
    channel: Annotated[list[str] | None, Option(metavar="ID", help="Its later uploads stay out too.")] = None,
    agreement: Annotated[list[str] | None, Option(metavar="NAME", help="All that it covers.")] = None,
    key: Annotated[list[str] | None, Option(metavar="KEY", help="A released sample's.")] = None,
    listen: Annotated[Path | None, Option(metavar="DIR", help="Gets audio of what would go. Delete it after.")] = None,
    yes: Annotated[bool, Option("--yes", help="Do not ask.")] = False,
    store: StoreOption = None,
    config: ConfigOption = None,
) -> None:
    """Erase audio from every release and from the store, for good."""
    from phone_ingest.cli.display import say
    from phone_ingest.errors import PhoneError
    from phone_ingest.pipeline.release import withdraw
    from phone_ingest.pipeline.stewarding.preview import preview
    from phone_ingest.pipeline.stewarding.targets import Request
    from phone_ingest.pipeline.takedown import record_takedown
    from phone_ingest.settings import validated

    names = {"origin": origin, "speaker": speaker, "channel": channel, "agreement": agreement, "key": key}
    request = validated(Request, {k: v or () for k, v in names.items()} | {"start_s": start, "end_s": end}, "takedown")
    opened = existing_store(store, settings := settings_from(config))
    _show(planned := preview(opened, request))
    is_asking = bool(planned.recordings) and not yes
    with tempfile.TemporaryDirectory() as scratch:
        if listen or (is_asking and sys.stdin.isatty()):
            planned.save_audio(opened, folder := listen or Path(scratch))
            say(f"To confirm the voices, listen to {folder}")
        if is_asking and not (sys.stdin.isatty() and confirm("Erase it? This cannot be undone")):
            raise PhoneError("nothing was erased; --yes erases it without asking")
    receipt = record_takedown(opened, request, by, reason)
    withdraw(opened, settings)
    say(f"Erased: receipt {receipt.id}. removed.txt lists the keys." if receipt else "It has already been taken down.")
    show_unreached(receipt.exports if receipt else ())


def receipts(store: StoreOption = None, as_json: JsonOption = False, config: ConfigOption = None) -> None:
    """List the takedowns: when, by whom, why and how much."""
    from phone_ingest.cli.display import clock, say
    from phone_ingest.errors import counted
    from phone_ingest.pipeline.judging.tombstones import Tombstones
    from phone_ingest.pipeline.status import HOUR

    for receipt in Tombstones(existing_store(store, settings_from(config))).receipts:
        if as_json:
            print(receipt.model_dump_json(exclude={"bans", "companions"}))
            continue
        state = "finished" if receipt.finished_at else "UNFINISHED until the next run"
        kind = f"more of {receipt.follows}" if receipt.follows else f"by {receipt.kind}"
        hours = sum(cut.erased_samples for cut in receipt.cuts) / HOUR
        amount = f"{counted(len(receipt.cuts), 'recording')}, {clock(hours)}"
        say(f"{receipt.id}  {receipt.at:%Y-%m-%d %H:%M} UTC  {kind}, {amount}, {state}. {receipt.by}: {receipt.reason}")
        show_unreached(receipt.exports)


def show_unreached(exports: Sequence["Unreached"]) -> None:
    from phone_ingest.cli.display import say
    from phone_ingest.errors import counted

    for export in exports:
        made = f"{export.format} export {export.id}, by {export.by} on {export.at:%Y-%m-%d}"
        say(f"  Not reached: {counted(export.samples, 'sample')} in {export.host}:{export.folder} ({made})")


def _show(planned: "Preview") -> None:
    from phone_ingest.cli.display import clock, say
    from phone_ingest.errors import counted

    for number, loss in enumerate(planned.recordings, 1):
        extent = f"{'all' if loss.is_whole else 'part'} of {loss.origin}, {clock(loss.seconds / 3600)}"
        say(f"{number:>3}. {extent}" + (" (the same audio)" if loss.is_copy else ""))
    if planned.recordings:
        say(f"Released: {counted(planned.samples, 'sample')}, in {counted(planned.shards, 'shard')}")
    if planned.exports:
        say(f"It is also in {counted(len(planned.exports), 'export')}, which a takedown cannot reach")
    if planned.similar_voices:
        say("These voices are similar, and stay unless you name them too:")
    for number, voice in enumerate(planned.similar_voices, 1):
        say(f"{number:>3}. --speaker {voice.speaker_id}  in {voice.origin}")
