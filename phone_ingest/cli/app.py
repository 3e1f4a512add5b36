"""The list of commands."""

from typer import Typer

from phone_ingest.cli import evaluate, export, inspect, make, nightly, search, splits, steward, takedown, upkeep

app = Typer(
    help="Builds Phoné, an open corpus of spoken Italian. Start with: phone-ingest demo",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"max_content_width": 120},
)
for command in (
    *(make.demo, make.build, make.diarize),
    *(nightly.init, nightly.doctor, nightly.run, nightly.harvest, nightly.process, nightly.release),
    *(
        inspect.status,
        inspect.report,
        inspect.verify,
        inspect.lineage,
        inspect.transcript,
        steward.explain,
        steward.supply_text,
    ),
    *(export.export, evaluate.evaluate, evaluate.score),
    search.search,
    *(takedown.takedown, takedown.receipts),
    *(splits.tag, upkeep.reprocess, upkeep.upkeep, upkeep.backup, upkeep.restore),
):
    app.command(short_help=(command.__doc__ or "").partition("\n")[0])(command)
app.add_typer(steward.review, name="review")
app.add_typer(splits.splits, name="splits")
