"""Runs systems over the same samples, and compares them: overall, and for each kind of speech and speaker."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any

from phone_ingest.evaluation.confidence import Difference, Interval, difference, intervals
from phone_ingest.evaluation.error_classes import Breakdown, Column, ErrorAnalysis
from phone_ingest.evaluation.rates import Tally, tally, total
from phone_ingest.evaluation.systems import Hypotheses, System
from phone_ingest.records import Record
from phone_ingest.release.balance import FACETS, UNKNOWN, snr_band
from phone_ingest.text.normalize import normalize
from phone_ingest.timeline import RATE

CHILDREN = ("0-12", "13-17")

log = logging.getLogger(__name__)


class Attempt(Record):
    """What one system made of one utterance."""

    text: str
    seconds: float | None
    tally: Tally
    alignment: list[Column]


class Utterance(Record):
    key: str
    speaker: str
    seconds: float
    groups: dict[str, str]
    text: str
    systems: dict[str, Attempt]


class Scores(Record):
    wer: float | None
    cer: float | None
    mer: float | None
    wil: float | None
    wer_without_disfluencies: float | None
    intervals: dict[str, Interval]
    words: int
    correct: int
    substitutions: int
    deletions: int
    insertions: int
    real_time_factor: float | None


class Group(Record):
    utterances: int
    speakers: int
    hours: float
    systems: dict[str, Scores]
    differences: list[Difference]


class SystemReport(Record):
    engine: str
    ids: dict[str, list[str]]
    """Of a file: those that are missing, extra and repeated."""
    classes: Breakdown


class Evaluation(Record):
    systems: dict[str, SystemReport]
    overall: Group
    by: dict[str, dict[str, Group]]
    utterances: list[Utterance]


def evaluate(samples: Iterable[Mapping[str, Any]], systems: Mapping[str, System]) -> Evaluation:
    analyses = {name: ErrorAnalysis() for name in systems}
    utterances = [_utterance(sample, systems, analyses) for sample in samples]
    keys = dict.fromkeys(utterance.key for utterance in utterances)
    files = {name: system.file for name, system in systems.items() if isinstance(system, Hypotheses)}
    for warning in (warning for file in files.values() for warning in file.warnings(keys)):
        log.warning("%s", warning)
    reports = {
        name: SystemReport(
            engine=system.engine,
            ids=files[name].mismatches(keys) if name in files else {},
            classes=analyses[name].breakdown(),
        )
        for name, system in systems.items()
    }
    by = {facet: dict(_groups(utterances, facet)) for facet in utterances[0].groups}
    return Evaluation(systems=reports, overall=_group(utterances), by=by, utterances=utterances)


def _utterance(
    sample: Mapping[str, Any], systems: Mapping[str, System], analyses: Mapping[str, ErrorAnalysis]
) -> Utterance:
    # Afresh, since the release may have been normalized by older rules than the hypotheses are.
    said, attempts = normalize(sample["text"]).split(), {}
    for name, system in systems.items():
        text, seconds = system.hear(sample)
        heard = normalize(text).split()
        alignment = analyses[name].add(said, heard)
        attempts[name] = Attempt(text=text, seconds=seconds, tally=tally(said, heard), alignment=alignment)
    groups = {facet: snr_band(sample[facet]) if facet == "snr_db" else sample[facet] or UNKNOWN for facet in FACETS}
    age = sample["age_band"]
    return Utterance(
        key=sample["key"],
        speaker=sample["speaker_id"] or sample["recording_id"] or sample["key"],
        seconds=sample["num_samples"] / RATE,
        groups=groups | {"children": "children" if age in CHILDREN else "adults" if age else UNKNOWN},
        text=sample["text"],
        systems=attempts,
    )


def _groups(utterances: Sequence[Utterance], facet: str) -> Iterator[tuple[str, Group]]:
    for value in sorted({utterance.groups[facet] for utterance in utterances}):
        yield value, _group([utterance for utterance in utterances if utterance.groups[facet] == value])


def _group(utterances: Sequence[Utterance]) -> Group:
    by_speaker = defaultdict[str, list[Utterance]](list)
    for utterance in sorted(utterances, key=lambda utterance: utterance.speaker):
        by_speaker[utterance.speaker].append(utterance)
    names, seconds = list(utterances[0].systems), sum(utterance.seconds for utterance in utterances)
    tallies = {name: [total(u.systems[name].tally for u in own) for own in by_speaker.values()] for name in names}

    def scores(name: str) -> Scores:
        taken = sum(utterance.systems[name].seconds or 0 for utterance in utterances)
        summary = total(tallies[name]).summary()
        return Scores(**summary, intervals=intervals(tallies[name]), real_time_factor=taken / seconds or None)

    return Group(
        utterances=len(utterances),
        speakers=len(by_speaker),
        hours=seconds / 3600,
        systems={name: scores(name) for name in names},
        differences=[difference(one, other, tallies[one], tallies[other]) for one, other in combinations(names, 2)],
    )
