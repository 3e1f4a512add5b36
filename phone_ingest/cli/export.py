"""The command that writes a release in a training framework's own layout."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, BadParameter, Option

from phone_ingest.cli.options import ConfigOption, JsonOption, StoreOption, existing_store, settings_from
from phone_ingest.cli.steward import By

if TYPE_CHECKING:
    from phone_ingest.exports.notice import Summary
    from phone_ingest.exports.parts import Layout
    from phone_ingest.pipeline.exporting.export import Order

UrlsOption = Annotated[
    list[str] | None, Option("--url", metavar="URL", help="A release's public/, in place of a store. Not recorded.")
]
VersionsOption = Annotated[list[str] | None, Option(metavar="N", help="A number or a tag; or one for each area.")]
WhereOption = Annotated[str | None, Option(metavar="SQL", help='Such as "snr_db > 20".')]


def export(
    format: Annotated[str, Argument(help="lhotse, nemo, fairseq, kaldi, huggingface, tts or lexicon.")],
    out: Annotated[Path, Argument(help="A new or empty folder.")],
    by: By,
    store: StoreOption = None,
    url: UrlsOption = None,
    version: VersionsOption = None,
    subset: Annotated[str | None, Option(metavar="NAME", help="transcribed or untranscribed. Default: both.")] = None,
    split: Annotated[
        list[str] | None, Option(metavar="NAME", help="train, dev or test. Default: all; for tts, train.")
    ] = None,
    where: WhereOption = None,
    hours: Annotated[float | None, Option(metavar="H", help="Of train. A larger budget holds a smaller.")] = None,
    pool: Annotated[list[str] | None, Option(metavar="NAME", help="Default: open. Repeat it to mix pools.")] = None,
    randomized: Annotated[bool, Option("--randomized", help="Take randomized samples too.")] = False,
    speaker: Annotated[str | None, Option(metavar="ID", help="For tts: a speaker_id.")] = None,
    shards: Annotated[int | None, Option(metavar="N", help="Of train, for lhotse, nemo and huggingface.")] = None,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Write a release in the layout of a training framework."""
    from phone_ingest.cli.display import clock, say
    from phone_ingest.errors import counted
    from phone_ingest.exports.notice import NOTICE
    from phone_ingest.pipeline.exporting.export import Order
    from phone_ingest.settings import validated

    asked = {"format": format, "version": version, "subset": subset, "split": split, "where": where, "hours": hours}
    asked |= {"pool": pool, "speaker": speaker, "shards": shards}
    given = {name: value for name, value in asked.items() if value is not None}
    order = validated(Order, given | {"out": out.resolve(), "randomized": randomized}, "export")
    summary = exported(order, store, url, by, config, "Exporting")
    if as_json:
        print(summary.model_dump_json())
        return
    for name, amount in summary.parts.items():
        say(f"{name}: {counted(amount.samples, 'sample')}, {clock(amount.hours)}")
    say(f"Exported to {order.out}. {NOTICE} has the terms, and how to follow withdrawals.")


def exported(
    order: "Order",
    store: str | None,
    urls: list[str] | None,
    by: str,
    config: Path | None,
    title: str,
    write: "Layout | None" = None,
) -> "Summary":
    from phone_ingest.cli.display import progress, say
    from phone_ingest.pipeline.exporting.export import export_release, export_store

    if urls and store:
        raise BadParameter("give --store or --url, not both")
    with progress(title) as report:
        if urls:
            summary = export_release(urls, order, report, write)
        else:
            settings = settings_from(config)
            summary = export_store(existing_store(store, settings), settings, order, by, report, write)
    for warning in summary.warnings:
        say(warning, error=True)
    return summary
