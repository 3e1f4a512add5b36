"""Turns harvested originals into clips: many workers analyse, and one committer records."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from phone_ingest.errors import ModelUnavailable, PhoneError
from phone_ingest.pipeline.judging.policy import record_policy
from phone_ingest.pipeline.processing.analyse import Task, analyse
from phone_ingest.pipeline.processing.deriving import derive
from phone_ingest.pipeline.processing.echoes import find_echoes
from phone_ingest.pipeline.processing.needs import EVERYTHING, Batch, Need, Redo, needs
from phone_ingest.pipeline.takedown import catch_returning_audio
from phone_ingest.pipeline.workers import Job, Progress, run_jobs
from phone_ingest.records import Analysis, Brief, Fault, Outcome, Reason, Voiceprints
from phone_ingest.settings import Settings
from phone_ingest.speech.engine import Engine
from phone_ingest.store.store import Store

COMMIT_EVERY = 500  # recordings

log = logging.getLogger(__name__)


def process(store: Store, engine: Engine, progress: Progress, redo: Redo | None = None) -> dict[str, Fault]:
    """Analyse whatever in the store still needs it. A rerun does nothing."""
    record_policy(store, engine.settings)
    failed = process_batch(store, engine, progress, EVERYTHING, redo)
    with store.objects.lock():
        derive(store)  # what a run that was killed had committed
    return failed


def process_batch(
    store: Store, engine: Engine, progress: Progress, batch: Batch, redo: Redo | None = None
) -> dict[str, Fault]:
    """Returns what failed, by content. The next run tries it again."""
    tried, failed = set[tuple[str | None, Brief]](), dict[str, Fault]()
    # An analysis may show that a file is a copy of one that needs more protection.
    while needed := [
        n for n in due(store, engine, batch, redo) if (n.standing.recording.content, n.brief) not in tried
    ]:
        tried |= {(need.standing.recording.content, need.brief) for need in needed}
        analyses = _analyses(store, needed, engine, progress)
        while done := list(islice(analyses, COMMIT_EVERY)):
            _commit(store, done, engine.settings)
            failed |= {analysis.content: analysis.fault for analysis in done if analysis.fault and analysis.has_failed}
    return failed


def due(store: Store, engine: Engine, batch: Batch = EVERYTHING, redo: Redo | None = None) -> list[Need]:
    """Less what this engine would only cut as it already is."""
    found = needs(store, engine.voiceprints is Voiceprints.USED, batch, redo)
    return [need for need in found if not (need.is_redo and _is_up_to_date(need, engine))]


def _is_up_to_date(need: Need, engine: Engine) -> bool:
    return bool(need.standing.outcome and need.standing.outcome.recipe == _prepared(_allowed(need, engine)).recipe)


def _analyses(store: Store, needed: Sequence[Need], engine: Engine, progress: Progress) -> Iterator[Analysis]:
    jobs, missing = [], dict[tuple[object, ...], Fault]()
    for need in needed:
        recording, brief, unprepared = need.standing.recording, need.brief, _allowed(need, engine)
        content, models = recording.content or "", (brief.language, brief.protection)
        try:
            if models not in missing:
                task = Task(store.objects.url, content, _prepared(unprepared), store.pseudonym("draws", content))
                jobs.append(Job(task, recording.expected_samples, task.engine.time_limit_s(recording.expected_samples)))
                continue
        except ModelUnavailable as error:
            if not brief.protection.anonymizes:
                raise
            missing[models] = Fault(reason=Reason.UNPROTECTED, detail=f"it cannot be anonymized: {error}")
            log.warning("Withholding audio, since %s", missing[models].detail)
        yield Analysis(content=content, recipe=unprepared.recipe, num_samples=0, fault=missing[models])
    for task, result in run_jobs(analyse, jobs, engine.workers, engine.settings.cores, progress):
        yield _failed(task, result) if isinstance(result, PhoneError) else result


def _allowed(need: Need, engine: Engine) -> Engine:
    """With the recording's brief, but not yet the models for it."""
    return replace(
        engine if need.standing.ruling.allows_voiceprints else engine.forbidding_voiceprints(), brief=need.brief
    )


def _prepared(engine: Engine) -> Engine:
    if engine.brief.protection.anonymizes and engine.brief.language != "it":
        raise ModelUnavailable("only Italian can be searched; if it holds no personal data, say so with --protect none")
    return engine.briefed(engine.brief)


def _failed(task: Task, error: PhoneError) -> Analysis:
    fault = Fault(reason=Reason.FAILED, detail=f"{error}; the next run tries again")
    return Analysis(content=task.content, recipe=task.engine.recipe, num_samples=0, fault=fault)


def _commit(store: Store, analyses: Sequence[Analysis], settings: Settings) -> None:
    with store.objects.lock():
        catch_returning_audio(store, analyses)
        outcomes = store.catalogue.analyses.read_as(Outcome, [analysis.content for analysis in analyses])
        held = {old.content: old.id for old in outcomes if not old.has_failed}
        # A redo that fails must not take away the clips that there are. Nor may another worker's of the same recipe:
        # two GPUs can cut differently, and its clips would be released beside the first's.
        news = [a for a in analyses if a.content not in held or not (a.has_failed or a.id == held[a.content])]
        news = [a for a in news if not a.bundle or store.objects.exists(a.bundle)]  # an old result may have been swept
        if settings.find_duplicates:
            store.catalogue.echoes.put(find_echoes(store, news))
        store.catalogue.analyses.put(news)
        derive(store)
