"""Commands that make something from audio."""

import re
import shlex
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Exit, Option

from phone_ingest.cli.options import ConfigOption, JsonOption, StoreOption, settings_from, store_url


def build(
    path: Annotated[Path, Argument(help="An audio or video file, or a folder of them.")],
    store: StoreOption = None,
    license: Annotated[
        str | None, Option(metavar="SPDX", help="Such as CC-BY-4.0. Without one the release is internal.")
    ] = None,
    creator: Annotated[str | None, Option(metavar="NAME", help="Who is to be credited.")] = None,
    language: Annotated[str, Option(metavar="CODE", help="Other languages are left out, unless it is `any`.")] = "it",
    protect: Annotated[
        Literal["anonymize", "randomize", "both", "none"] | None,
        Option(help="Default: anonymize with a licence, none without."),
    ] = None,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Cut recordings into clips of one voice, and release them."""
    from phone_ingest.cli import display
    from phone_ingest.errors import PhoneError
    from phone_ingest.pipeline.build import build
    from phone_ingest.records import Description, Protection, Rights

    settings, language = settings_from(config), language.strip().lower()
    if not re.fullmatch("[a-z]{2,3}", language):
        raise PhoneError(f"--language takes a code such as it, or any, not {language!r}")
    rights = Rights(
        license=license,
        creator=creator,
        protection=Protection(protect or ("none" if license is None else "anonymize")),
        allows_voiceprints=settings.voiceprints,
    )
    description = Description(language=None if language == "any" else language)
    with display.progress("Processing") as progress:
        summary = build(path, store_url(store, settings), rights, description, settings, progress)
    display.show_status(summary, as_json)
    display.exit_if_unfinished(summary)


def diarize(
    audio: Annotated[list[Path], Argument(help="Audio or video files, or folders of them.")],
    out: Annotated[Path, Option(metavar="DIR", help="Gets <stem>.rttm for each file.")],
    config: ConfigOption = None,
) -> None:
    """Write who speaks when, as RTTM."""
    from phone_ingest.cli import display
    from phone_ingest.pipeline.diarize import diarize

    with display.progress("Diarizing") as progress:
        errors = diarize(audio, out, settings_from(config), progress)
    for path, error in errors.items():
        display.say(f"{path}: {error}", error=True)
    raise Exit(bool(errors))


def demo(
    folder: Annotated[Path, Argument(metavar="[DIR]", help="Where to put it.")] = Path("demo"),
    config: ConfigOption = None,
) -> None:
    """Build a small release from synthetic Italian recordings, and stream it back."""
    from phone_ingest.cli import display
    from phone_ingest.demo import build_demo, stream_back
    from phone_ingest.steward.pages import write_report
    from phone_ingest.store.store import Store

    with display.progress("Processing") as progress:
        summary = build_demo(folder, settings := settings_from(config), progress)
    display.show_status(summary, as_json=False)
    display.exit_if_unfinished(summary)

    display.say("\nStreamed back with webdataset:")
    for key, seconds, speaker in stream_back(summary.store):
        display.say(f"  {key}  {seconds:4.1f} s  speaker {speaker or 'unknown'}")
    program, store = display.program(), shlex.quote(summary.store)
    display.say(f"\nThe recordings, which are synthetic speech, are in {folder / 'recordings'}. Next:")
    display.say(f"  {program} verify --store {store}")
    display.say(f"  {program} lineage --store {store} --out lineage.parquet")
    display.say(f"  {program} build YOUR_RECORDINGS --store corpus")
    write_report(Store(summary.store), settings, page := folder.absolute() / "report.html")
    display.say(f"\nThe report: {page.as_uri()}")
