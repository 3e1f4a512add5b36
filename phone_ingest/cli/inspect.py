"""Commands that look at a store and change nothing."""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from phone_ingest.cli.options import ConfigOption, JsonOption, StoreOption, existing_store, settings_from


def status(store: StoreOption = None, as_json: JsonOption = False, config: ConfigOption = None) -> None:
    """Show hours in, hours out, hours lost by reason, and the latest releases."""
    from phone_ingest.cli import display
    from phone_ingest.pipeline.status import status

    display.show_status(status(existing_store(store, settings_from(config))), as_json)


def verify(store: StoreOption = None, config: ConfigOption = None) -> None:
    """Check every retained release against its checksums and the catalogue."""
    from phone_ingest.cli import display
    from phone_ingest.pipeline.audit import verify

    settings = settings_from(config)
    problems = verify(existing_store(store, settings), settings.cores)
    for line in problems or ["Every release is whole, and every clip has its right to be there."]:
        display.say(line)
    raise Exit(bool(problems))


def lineage(
    out: Annotated[
        Path, Option(metavar="FILE", help="The Parquet file to write. It names originals: keep it private.")
    ],
    store: StoreOption = None,
    config: ConfigOption = None,
) -> None:
    """List the origin and the times of every released clip."""
    import pyarrow.parquet as pq

    from phone_ingest.cli import display
    from phone_ingest.pipeline.audit import lineage

    fragments = lineage(existing_store(store, settings_from(config)))
    with out.open("wb") as file:
        pq.write_table(fragments, file)
    display.say(f"Wrote {len(fragments):,} fragments to {out}")
