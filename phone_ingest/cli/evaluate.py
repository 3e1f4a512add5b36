"""The commands that score recognizers."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, BadParameter, Option

from phone_ingest.cli.export import UrlsOption, VersionsOption, WhereOption, exported
from phone_ingest.cli.options import ConfigOption, JsonOption, StoreOption, settings_from
from phone_ingest.cli.steward import By

if TYPE_CHECKING:
    from phone_ingest.evaluation.benchmark import Group

_HEADINGS = {
    "wer": "WER",
    "cer": "CER",
    "mer": "MER",
    "wil": "WIL",
    "wer_without_disfluencies": "fluent WER",
    "per": "PER",
    "substitutions": "sub",
    "deletions": "del",
    "insertions": "ins",
    "real_time_factor": "RTF",
}


def evaluate(
    systems: Annotated[list[str], Argument(help="Models, by hub name or folder, and files of hypotheses.")],
    by: By,
    out: Annotated[Path, Option(metavar="DIR", help="A new or empty folder.")] = Path("evaluation"),
    store: StoreOption = None,
    url: UrlsOption = None,
    version: VersionsOption = None,
    split: Annotated[Literal["test", "dev", "train"], Option(help="Tune on dev, and report on test.")] = "test",
    where: WhereOption = None,
    pool: Annotated[list[str] | None, Option(metavar="NAME", help="Default: open. May be repeated.")] = None,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Compare recognizers on a release's test split, and write a report."""
    from phone_ingest.cli.display import say
    from phone_ingest.settings import validated
    from phone_ingest.steward.evaluation import FIGURES, PAGE, EvaluationOrder, Report

    if len(set(systems)) < len(systems):
        raise BadParameter("name each system once")
    asked = {"out": out.resolve(), "version": version, "split": [split], "where": where, "pool": pool}
    order = validated(EvaluationOrder, {name: value for name, value in asked.items() if value}, "evaluate")
    exported(order, store, url, by, config, "Evaluating", report := Report(systems, settings_from(config)))
    assert report.overall
    if as_json:
        print(report.overall.model_dump_json())
        return
    _show_comparison(report.overall)
    say(f"Wrote {out / PAGE} and {out / FIGURES}")


def score(
    ref: Annotated[Path, Argument(help="What was said: lines of `id words…`, or sclite's trn.")],
    hyp: Annotated[Path, Argument(help="What was recognized, in either form.")],
    unit: Annotated[Literal["word", "phone"], Option(help="For phones, a file may hold words or SAMPA.")] = "word",
    normalize: Annotated[bool, Option(help="Whether both sides become Italian as spoken.")] = True,
    classes: Annotated[bool, Option("--classes", help="Show which kinds of words are wrong.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Score a file of hypotheses against a file of references."""
    from phone_ingest.cli.display import say
    from phone_ingest.evaluation import scoring
    from phone_ingest.evaluation.utterances import read_utterances

    if classes and unit == "phone":
        raise BadParameter("--classes is for words")
    said, heard = read_utterances(ref), read_utterances(hyp)
    result: dict[str, Any]
    if unit == "phone":
        result = {"inventories": scoring.phone_scores(scoring.phone_pairs(said, heard, normalize))}
        tables = {"units": result["inventories"]}
    else:
        result = scoring.word_scores(pairs := scoring.word_pairs(said, heard, normalize))
        tables = {"": {"all": result}}
        if classes:
            from phone_ingest.evaluation.error_classes import breakdown_of

            breakdown = breakdown_of(pairs).items()
            by_facet = {facet: {name: row.model_dump() for name, row in rows.items()} for facet, rows in breakdown}
            result, tables = result | {"classes": by_facet}, tables | by_facet
    for warning in (*said.warnings(said.texts), *heard.warnings(said.texts)):
        say(warning, error=True)
    if as_json:
        ids = heard.mismatches(said.texts) | {"repeated_in_reference": said.repeated}
        print(json.dumps(result | {"utterances": len(said.texts), "ids": ids}))
        return
    for title, rows in tables.items():
        _show_table(title.replace("_", " "), rows)


def _show_comparison(overall: "Group") -> None:
    from phone_ingest.cli.display import clock, say
    from phone_ingest.errors import counted

    say(f"{counted(overall.utterances, 'utterance')}, {counted(overall.speakers, 'speaker')}, {clock(overall.hours)}")
    rows = {
        name: {"wer": scores.wer, "95% interval": _interval(scores.intervals.get("wer"))}
        | scores.model_dump(exclude={"intervals", "correct"})
        for name, scores in overall.systems.items()
    }
    _show_table("system", rows)
    for gap in overall.differences:
        verdict = "they differ" if gap.significant else "no difference is shown"
        interval = f" ({_interval(gap.interval)})" if gap.interval else ""
        say(f"{gap.first} less {gap.second}: {gap.points:+.2f} points{interval}, p = {gap.p:g}: {verdict}")


def _interval(bounds: Sequence[float] | None) -> str | None:
    return f"{bounds[0]:.1f} to {bounds[1]:.1f}" if bounds else None


def _show_table(title: str, rows: Mapping[str, Mapping[str, Any]]) -> None:
    """Not with Rich, which cuts figures short to fit a narrow terminal or a pipe."""
    from phone_ingest.cli.display import say

    def cell(value: object) -> str:
        return (
            "-"
            if value is None
            else f"{value:.{3 if 0 < value < 1 else 2}f}"
            if isinstance(value, float)
            else str(value)
        )

    lines = [[title, *(_HEADINGS.get(name, name) for name in next(iter(rows.values())))]]
    lines += [[name, *map(cell, row.values())] for name, row in rows.items()]
    first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
    for name, *cells in lines:
        say("  ".join([name.ljust(first), *map(str.rjust, cells, widths)]))
