"""Commands for data stewards."""

import getpass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Context, Option, Typer

from phone_ingest.cli.options import ConfigOption, JsonOption, StoreOption, existing_store, settings_from

if TYPE_CHECKING:
    from phone_ingest.records import Stretch
    from phone_ingest.store.store import Store

Target = Annotated[str, Argument(help="A case from `review`, an origin, a work such as librivox:529, or a source.")]
By = Annotated[
    str, Option(default_factory=getpass.getuser, show_default=False, help="Who decides. Default: your login.")
]
Why = Annotated[str, Option("--why", metavar="TEXT", help="Kept with the decision.")]

review = Typer(rich_markup_mode=None)


def _store(store: str | None, config: Path | None) -> "Store":
    """With today's agreements, so that nobody decides on yesterday's."""
    from phone_ingest.pipeline.judging.policy import record_policy

    opened = existing_store(store, settings := settings_from(config))
    record_policy(opened, settings)
    return opened


@review.callback(invoke_without_command=True)
def cases(context: Context, store: StoreOption = None, config: ConfigOption = None) -> None:
    """List what waits for a steward, or decide it."""
    if context.invoked_subcommand:
        return
    from phone_ingest.cli.display import clock, say
    from phone_ingest.errors import counted
    from phone_ingest.pipeline.judging.ledger import Ledger
    from phone_ingest.pipeline.status import HOUR
    from phone_ingest.pipeline.stewarding.review import cases_of

    found = cases_of(Ledger(_store(store, config)))
    for case in found:
        hours = clock(sum(standing.num_samples for standing in case.standings) / HOUR)
        title = case.standings[0].recording.rights.title
        amount = f"{counted(len(case.standings), 'recording')}, {hours}"
        say(f"{case.id}  {case.subject}{f' ({title})' if title else ''}: {amount}")
        say(f"          {case.question}")
    say(
        "Next: explain CASE, review listen CASE, then review approve or refuse CASE --why TEXT"
        if found
        else "Nothing waits."
    )


@review.command()
def listen(
    target: Target,
    by: By,
    out: Annotated[Path, Option(metavar="DIR", help="Gets the clips. They are private.")] = Path("sample"),
    store: StoreOption = None,
    config: ConfigOption = None,
) -> None:
    """Write a sample of its clips, as they would be released."""
    from phone_ingest.cli.display import say
    from phone_ingest.pipeline.stewarding.review import listen

    say(f"Wrote {len(listen(_store(store, config), target, out, by))} clips to {out}")


@review.command()
def approve(target: Target, why: Why, by: By, store: StoreOption = None, config: ConfigOption = None) -> None:
    """Let it be published at the next release, or lift its refusal."""
    from phone_ingest.cli.display import say
    from phone_ingest.errors import counted
    from phone_ingest.pipeline.stewarding.review import approve

    count = approve(_store(store, config), target, by, why)
    say(f"Recorded for {counted(count, 'recording')}, from the next release on")


@review.command()
def refuse(target: Target, why: Why, by: By, store: StoreOption = None, config: ConfigOption = None) -> None:
    """Keep it out of every release, from now."""
    from phone_ingest.cli.display import say
    from phone_ingest.errors import counted
    from phone_ingest.pipeline.release import withdraw
    from phone_ingest.pipeline.stewarding.review import refuse

    opened = existing_store(store, settings := settings_from(config))
    count = refuse(opened, target, by, why)
    withdraw(opened, settings)
    say(f"Refused {counted(count, 'recording')}: out of every release")


@review.command()
def voice(
    origin: str,
    number: Annotated[int, Argument(help="As `explain` and `review listen` number it.")],
    speaker: Annotated[str, Argument(help="As the source or the sheet names them.")],
    by: By,
    store: StoreOption = None,
    config: ConfigOption = None,
) -> None:
    """Say whose a voice is, so that it gets that person's attributes."""
    from phone_ingest.cli.display import say
    from phone_ingest.pipeline.stewarding.review import name_voice

    name_voice(_store(store, config), origin, number, speaker, by)
    say(f"Voice {number} is {speaker} from the next release on")


def supply_text(
    book: Annotated[str, Argument(help="A LibriVox book's number, or the origin of one of its sections.")],
    file: Annotated[Path, Argument(help="Plain text or EPUB.")],
    by: By,
    store: StoreOption = None,
    config: ConfigOption = None,
) -> None:
    """Give a book the text that was read."""
    from phone_ingest.cli.display import say
    from phone_ingest.pipeline.stewarding.review import supply_text

    say(f"{file} is now the text of {supply_text(_store(store, config), book, file, by)}")


def explain(
    target: Target, store: StoreOption = None, as_json: JsonOption = False, config: ConfigOption = None
) -> None:
    """Show why a recording is public, internal or left out."""
    from phone_ingest.cli.display import say
    from phone_ingest.pipeline.stewarding.explain import explain

    for found in explain(_store(store, config), target):
        if as_json:
            print(found.model_dump_json())
            continue
        facts = found.description.model_dump(mode="json", exclude_defaults=True)
        protection = f"{found.protection}, with the voices disguised" if found.disguise else found.protection
        lines = [
            ("gate", f"{f'pool {found.pool}' if found.pool else 'no pool'}, because {found.why}"),
            *([("held back", found.fault.detail)] if found.fault and found.fault.detail != found.why else []),
            ("protection", f"{protection}; voiceprints {'allowed' if found.allows_voiceprints else 'forbidden'}"),
            *([("credit", found.credit)] if found.credit else []),
            *(("evidence", f"{e.when:%Y-%m-%d %H:%M} UTC at {e.where}: {e.saw}") for e in found.evidence),
            *(
                ("decision", f"{d.at:%Y-%m-%d %H:%M} UTC, {d.act} by {d.by}: {d.why or d.person or ''}")
                for d in found.decisions
            ),
            *((name, str(value)) for name, value in facts.items()),
            *(("text", f"{text.kind} from {text.origin}") for text in found.texts),
            *(
                (
                    f"voice {v.number}",
                    f"{v.seconds:.0f} s, {v.person.id if v.person else 'not named'} {' '.join(v.speaker_ids)}".rstrip(),
                )
                for v in found.voices
            ),
            *(("personal", _removal(stretch)) for stretch in found.personal),
        ]
        say(f"{found.origin} (source {found.source})")
        for label, line in lines:
            say(f"  {label:<11} {line}")


def _removal(stretch: "Stretch") -> str:
    from phone_ingest.timeline import RATE

    found = "; ".join(f"{finding.kind} {finding.text}".strip() for finding in stretch.findings) or "deny list"
    return f"{stretch.start / RATE:.1f} to {stretch.end / RATE:.1f} s: {found}"
