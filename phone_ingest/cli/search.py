"""The command that finds words in the speech."""

import atexit
import gc
import json
from collections.abc import Mapping
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, BadParameter, Option

from phone_ingest.cli.options import ConfigOption, JsonOption, StoreOption, existing_store, settings_from

if TYPE_CHECKING:
    from phone_ingest.pipeline.finding.keywords import Coverage, Found
    from phone_ingest.search.reference import Measures
    from phone_ingest.settings import Settings
    from phone_ingest.store.store import Store


def search(
    words: Annotated[list[str] | None, Argument(help="A word or a phrase.", show_default=False)] = None,
    terms: Annotated[Path | None, Option(metavar="FILE", help="A word or phrase on each line.")] = None,
    index: Annotated[bool, Option("--index", help="First hear what has no transcript. This is slow.")] = False,
    confidence: Annotated[
        float | None, Option(min=0, max=1, metavar="LEAST", help="Default: 0.5. 1 is the very spelling alone.")
    ] = None,
    limit: Annotated[int | None, Option(min=1, metavar="N", help="Hits for each query. Default: 50.")] = None,
    reference: Annotated[
        Path | None, Option(metavar="FILE", help="What is truly said: report precision and recall, not the hits.")
    ] = None,
    store: StoreOption = None,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Find words and phrases in transcripts and in recognized speech, by spelling and by sound."""
    if not index:
        # A query is soon over, and would spend much of its time looking for garbage in vain.
        gc.disable()
        atexit.register(gc.freeze)
    from phone_ingest.pipeline.finding.keywords import LIMIT, Corpus
    from phone_ingest.privacy.lists import read_list
    from phone_ingest.search.query import LEAST_CONFIDENCE, Query

    texts = [*([" ".join(words)] if words else ()), *(read_list(terms) if terms else ())]
    if not (queries := {text: Query(text) for text in texts}) and (reference or not index):
        raise BadParameter("say what to search for")
    opened = existing_store(store, settings := settings_from(config))
    failure = _index(opened, settings) if index else None
    corpus = Corpus.opened(opened, next(iter(queries.values()), None))
    least = LEAST_CONFIDENCE if confidence is None else confidence
    measures = corpus.measured(queries.values(), reference, least) if reference else {}
    found = {} if reference else {text: corpus.find(query, least, limit or LIMIT) for text, query in queries.items()}
    if as_json:
        results = {name: result.model_dump() for name, result in (measures or found).items()}
        print(json.dumps({"measures" if reference else "queries": results, **corpus.coverage.model_dump()}))
    else:
        _show_measures(measures)
        _show_found(found)
        _show_coverage(corpus.coverage)
    if failure:
        raise failure


def _index(store: "Store", settings: "Settings") -> Exception | None:
    from phone_ingest.cli import display
    from phone_ingest.errors import PhoneError
    from phone_ingest.pipeline.finding.recognizing import index_audio
    from phone_ingest.speech.engine import prepare_engine

    with display.progress("Hearing") as progress:
        failed = index_audio(store, prepare_engine(settings), progress)
    reasons = (f"{len(failed):,} could not be heard, such as {origin}: {error}" for origin, error in failed.items())
    return next(map(PhoneError, reasons), None)


def _show_found(found: Mapping[str, "Found"]) -> None:
    from phone_ingest.cli.display import say
    from phone_ingest.errors import counted

    for text, some in found.items():
        say(f"{text}: {counted(len(some.hits), 'hit')}" + ", and --limit shows more" * some.has_more)
        for (origin, recording), hits in groupby(some.hits, lambda hit: (hit.origin, hit.recording)):
            say(f"  {origin} ({recording})")
            for hit in hits:
                context = f"{hit.before} [{hit.words}] {hit.after}".strip()
                say(f"  {hit.start_s:9.2f} to {hit.end_s:.2f} s  {hit.confidence:.2f}  {hit.source:<10}  {context}")
    if any(some.hits for some in found.values()):
        say("To erase one: phone-ingest takedown --origin ID --from START --to END --reason TEXT")


def _show_measures(measures: Mapping[str, "Measures"]) -> None:
    from phone_ingest.cli.display import say

    for name, some in measures.items():
        recall, precision = ("none" if share is None else f"{share:.1%}" for share in (some.recall, some.precision))
        alarms = f"false alarms {some.false_alarms:,} ({some.false_alarms_an_hour:,.1f} an hour)"
        say(f"By {name}: recall {recall} ({some.found:,} of {some.occurrences:,}), precision {precision}, {alarms}")


def _show_coverage(coverage: "Coverage") -> None:
    from phone_ingest.cli.display import clock, say

    say(f"Searched: {clock(coverage.hours_searched)}")
    for hours, why in coverage.gaps:
        say(f"Not searched: {clock(hours)}, {why}")
