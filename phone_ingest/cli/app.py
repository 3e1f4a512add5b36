"""The list of commands."""

from typer import Typer

from phone_ingest.cli import inspect, make

app = Typer(
    help="Builds Phoné, an open corpus of spoken Italian. Start with: phone-ingest demo",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (make.demo, make.build, make.diarize, inspect.status, inspect.verify, inspect.lineage):
    app.command()(command)
