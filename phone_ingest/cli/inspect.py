"""Commands that look at a store or a file. Only `verify --repair` changes a release."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from phone_ingest.cli.options import ConfigOption, JsonOption, StoreOption, existing_store, settings_from


def status(store: StoreOption = None, as_json: JsonOption = False, config: ConfigOption = None) -> None:
    """Show hours in, hours out, hours lost by reason, and the latest releases."""
    from phone_ingest.cli import display
    from phone_ingest.pipeline.status import status

    display.show_status(status(existing_store(store, settings_from(config))), as_json)


def report(
    out: Annotated[Path, Option(metavar="FILE", help="The page to write.")] = Path("report.html"),
    store: StoreOption = None,
    config: ConfigOption = None,
) -> None:
    """Write the corpus's overview as one HTML file."""
    from phone_ingest.cli import display
    from phone_ingest.steward.pages import write_report

    write_report(existing_store(store, settings := settings_from(config)), settings, out)
    display.say(f"Wrote {out}")


def transcript(file: Annotated[Path, Argument(help="Plain text, SRT, WebVTT, TextGrid, ELAN or CLIPS.")]) -> None:
    """Print what is read from a transcript: a line of JSON for each turn or cue."""
    from phone_ingest.errors import PhoneError
    from phone_ingest.sources.limits import read_document
    from phone_ingest.text.formats import read_transcript
    from phone_ingest.text.normalize import normalize

    try:
        cues = read_transcript(read_document(file.open("rb")), file.suffix)
    except PhoneError as error:
        raise PhoneError(f"{file}: {error}") from error
    for cue in cues:
        times = {"speaker": cue.speaker, "start_s": cue.start_s, "end_s": cue.end_s}
        print(json.dumps(times | {"text": cue.text, "normalized": normalize(cue.words)}, ensure_ascii=False))


def verify(
    mends: Annotated[
        bool, Option("--repair", help="Rebuild what is damaged or missing, and move stray files.")
    ] = False,
    store: StoreOption = None,
    config: ConfigOption = None,
) -> None:
    """Check every retained release against its checksums and the catalogue."""
    from phone_ingest.cli import display
    from phone_ingest.errors import counted
    from phone_ingest.pipeline.judging.policy import record_policy
    from phone_ingest.pipeline.maintaining.audit import verify

    opened = existing_store(store, settings := settings_from(config))
    if mends:
        from phone_ingest.pipeline.maintaining.repair import repair

        problems = repair(opened, settings, lambda line: display.say(f"Mended: {line}"))
        lines = [f"Not mended: {problem}" for problem in problems]
    else:
        record_policy(opened, settings)
        problems = verify(opened, settings.cores)
        lines = [*problems, f"{counted(len(problems), 'problem')}: run `{display.program()} verify --repair`"]
    for line in lines if problems else ["Every release is whole, and every clip has its right and its protection."]:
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
    from phone_ingest.errors import counted
    from phone_ingest.pipeline.maintaining.audit import lineage

    fragments = lineage(existing_store(store, settings_from(config)))
    with out.open("wb") as file:
        pq.write_table(fragments, file)
    display.say(f"Wrote {counted(len(fragments), 'fragment')} to {out}")
