"""The report of an evaluation. It holds a copy of the audio, so it is an export, and takedowns name it as one."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from phone_ingest.evaluation.benchmark import Evaluation, Group, evaluate
from phone_ingest.evaluation.systems import open_system
from phone_ingest.exports.parts import Item, Part, Site, audio_path
from phone_ingest.pipeline.exporting.export import Order
from phone_ingest.release.balance import FACETS
from phone_ingest.settings import Settings
from phone_ingest.steward.pages import render

PAGE, FIGURES = "report.html", "evaluation.json"


class EvaluationOrder(Order):
    format: Literal["evaluation"] = "evaluation"  # type: ignore[assignment]
    subset: Literal["transcribed"] = "transcribed"


@dataclass
class Report:
    """A layout. Its models are loaded only once the samples are known to exist."""

    names: Sequence[str]
    settings: Settings
    overall: Group | None = None

    def __call__(self, parts: Sequence[Part], site: Site) -> None:
        systems = {name: open_system(name, self.settings) for name in self.names}
        evaluation = evaluate(_copied(parts, site), systems)
        site.new(FIGURES).write_text(evaluation.model_dump_json(), "utf-8")
        site.new(PAGE).write_bytes(_page(evaluation))
        self.overall = evaluation.overall


class Plot(NamedTuple):
    """Error against speed, on axes that start at zero."""

    points: Mapping[str, tuple[float, float]]
    slowest: float
    worst: float


def _copied(parts: Sequence[Part], site: Site) -> Iterator[Item]:
    for item in (item for part in parts for item in part.items):
        site.new(_audio(item["key"])).write_bytes(item["flac"])
        yield item


def _audio(key: str) -> str:
    return f"audio/{audio_path(key, '.flac')}"


def _page(evaluation: Evaluation) -> bytes:
    worst_first = sorted(evaluation.utterances, key=lambda u: -sum(a.tally.counts.errors for a in u.systems.values()))
    titles, plot = FACETS | {"children": "Children and adults"}, _plot(evaluation.overall)
    return render(
        "evaluation", desk=None, evaluation=evaluation, utterances=worst_first, titles=titles, plot=plot, audio=_audio
    )


def _plot(overall: Group) -> Plot | None:
    timed = {name: scores for name, scores in overall.systems.items() if scores.real_time_factor and scores.words}
    if not (points := {name: (scores.real_time_factor or 0, scores.wer or 0) for name, scores in timed.items()}):
        return None
    highest = max(max(scores.intervals.get("wer", [scores.wer or 0])) for scores in timed.values())
    return Plot(points, _round_up(max(speed for speed, _ in points.values())), _round_up(max(highest, 1)))


def _round_up(value: float) -> float:
    """
    >>> _round_up(0.37), _round_up(51)
    (0.4, 60.0)
    """
    step = 10.0 ** math.floor(math.log10(value))
    return math.ceil(value / step) * step
