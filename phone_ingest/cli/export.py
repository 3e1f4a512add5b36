"""The command that writes a release in a training framework's own layout."""

from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from phone_ingest.cli.options import ConfigOption, JsonOption, StoreOption, existing_store, settings_from
from phone_ingest.cli.steward import By


def export(
    format: Annotated[str, Argument(help="lhotse, nemo, fairseq, kaldi, huggingface or tts.")],
    out: Annotated[Path, Argument(help="A new or empty folder.")],
    by: By,
    store: StoreOption = None,
    url: Annotated[
        list[str] | None, Option("--url", metavar="URL", help="A release's public/, in place of a store. Not recorded.")
    ] = None,
    version: Annotated[list[str] | None, Option(metavar="N", help="A number or a tag; or one for each area.")] = None,
    subset: Annotated[str | None, Option(metavar="NAME", help="transcribed or untranscribed. Default: both.")] = None,
    split: Annotated[
        list[str] | None, Option(metavar="NAME", help="train, dev or test. Default: all; for tts, train.")
    ] = None,
    where: Annotated[str | None, Option(metavar="SQL", help='Such as "snr_db > 20".')] = None,
    hours: Annotated[float | None, Option(metavar="H", help="Of train. A larger budget holds a smaller.")] = None,
    pool: Annotated[list[str] | None, Option(metavar="NAME", help="Default: open. Repeat it to mix pools.")] = None,
    randomized: Annotated[bool, Option("--randomized", help="Take randomized samples too.")] = False,
    speaker: Annotated[str | None, Option(metavar="ID", help="For tts: a speaker_id.")] = None,
    shards: Annotated[int | None, Option(metavar="N", help="Of train, for lhotse, nemo and huggingface.")] = None,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Write a release in the layout of a training framework."""
    from phone_ingest.cli.display import clock, progress, say
    from phone_ingest.errors import counted
    from phone_ingest.exports.notice import NOTICE
    from phone_ingest.pipeline.export import Order, export_release, export_store
    from phone_ingest.settings import validated

    if url and store:
        raise BadParameter("give --store or --url, not both")
    asked = {"format": format, "version": version, "subset": subset, "split": split, "where": where, "hours": hours}
    asked |= {"pool": pool, "speaker": speaker, "shards": shards}
    given = {name: value for name, value in asked.items() if value is not None}
    order = validated(Order, given | {"out": out.resolve(), "randomized": randomized}, "export")
    with progress("Exporting") as report:
        if url:
            summary = export_release(url, order, report)
        else:
            summary = export_store(
                existing_store(store, settings := settings_from(config)), settings, order, by, report
            )
    for warning in summary.warnings:
        say(warning, error=True)
    if as_json:
        print(summary.model_dump_json())
        return
    for name, amount in summary.parts.items():
        say(f"{name}: {counted(amount.samples, 'sample')}, {clock(amount.hours)}")
    say(f"Exported to {order.out}. {NOTICE} has the terms, and how to follow withdrawals.")
