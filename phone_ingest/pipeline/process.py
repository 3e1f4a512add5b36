"""Turns harvested originals into clips: many workers analyse, and one committer records."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from phone_ingest.errors import ModelUnavailable, PhoneError
from phone_ingest.models.device import workers_that_fit
from phone_ingest.pipeline.analyse import Task, analyse
from phone_ingest.pipeline.echoes import find_echoes
from phone_ingest.pipeline.policy import record_policy
from phone_ingest.pipeline.screening import screen
from phone_ingest.pipeline.standing import Standing, standings
from phone_ingest.pipeline.takedown import catch_returning_audio
from phone_ingest.pipeline.workers import Job, Progress, run_jobs
from phone_ingest.records import Analysis, Brief, Fault, Outcome, Reason, Recording, Text, TextKind, Voiceprints
from phone_ingest.settings import Settings
from phone_ingest.speech.engine import Engine
from phone_ingest.store import layout
from phone_ingest.store.store import Store
from phone_ingest.text.formats import TIMED_BY_HAND

COMMIT_EVERY = 500  # recordings
Need = tuple[Recording, Engine]
"""The engine has the brief, but not yet the models for it."""

log = logging.getLogger(__name__)


def process(store: Store, engine: Engine, progress: Progress) -> None:
    """Analyse whatever in the store still needs it. A rerun does nothing."""
    record_policy(store, engine.settings)
    tried: set[tuple[str, Brief]] = set()
    # An analysis may show that a file is a copy of one that needs more protection.
    while needed := [need for need in _needed(store, engine) if (need[0].content, need[1].brief) not in tried]:
        tried |= {(recording.content or "", unprepared.brief) for recording, unprepared in needed}
        done: list[Analysis] = []
        for analysis in _analyses(store, needed, engine, progress):
            done.append(analysis)
            if len(done) == COMMIT_EVERY:
                _commit(store, done, engine.settings)
                done.clear()
        _commit(store, done, engine.settings)


def _analyses(store: Store, needed: Sequence[Need], engine: Engine, progress: Progress) -> Iterator[Analysis]:
    jobs, missing = [], dict[tuple[object, ...], Fault]()
    for recording, unprepared in needed:
        content, brief = recording.content or "", unprepared.brief
        models = brief.language, brief.protection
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
    cores = engine.settings.cores
    for task, result in run_jobs(analyse, jobs, workers_that_fit(engine.device, cores), cores, progress):
        yield _failed(task, result) if isinstance(result, PhoneError) else result


def _prepared(engine: Engine) -> Engine:
    if engine.brief.protection.anonymizes and engine.brief.language != "it":
        raise ModelUnavailable("only Italian can be searched; if it holds no personal data, say so with --protect none")
    return engine.briefed(engine.brief)


def _needed(store: Store, engine: Engine) -> Iterator[Need]:
    everything = standings(store)
    store.objects.delete(_forbidden_voiceprints(everything))
    books = {work.id: work.text for work in store.catalogue.works.read()}
    texts_of_copies = defaultdict[str, list[Text]](list)
    for copy in everything:
        # Under other rights, a copy's text might not be ours to publish.
        if copy.copy_of and not copy.is_replaced and copy.recording.rights == copy.copy_of.rights:
            texts_of_copies[copy.copy_of.id] += copy.recording.texts
    for standing in everything:
        recording = standing.recording
        allowed = engine if standing.ruling.allows_voiceprints else engine.forbidding_voiceprints()
        texts = [*(recording.texts or texts_of_copies[recording.id][:1]), books.get(recording.description.work or "")]
        brief = _brief(standing, texts)
        if recording.content and standing.is_wanted and _is_outdated(standing, brief, allowed):
            yield recording, replace(allowed, brief=brief)


def _brief(standing: Standing, offered: Sequence[Text | None]) -> Brief:
    about, ruling = standing.recording.description, standing.ruling
    # Only Italian can be normalized. The surest kind of text goes first, and the next gets what is left.
    texts = list(filter(None, offered)) if about.language in ("it", None) else []
    texts.sort(key=lambda text: (text.kind is TextKind.AUTOMATIC_CAPTIONS, text.suffix not in TIMED_BY_HAND))
    return Brief(
        # Speech in another language could not be searched, so it is left out.
        language=about.language or ("it" if ruling.protection.anonymizes else None),
        texts=tuple(texts),
        by_channel=about.has_speaker_channels,
        has_notices=about.has_notices,
        protection=ruling.protection,
        disguise=ruling.disguise,
    )


def _is_outdated(standing: Standing, brief: Brief, engine: Engine) -> bool:
    """New settings apply to new audio only. A failure, a model that has arrived and new facts apply to all."""
    outcome = standing.outcome
    if outcome is None or outcome.has_failed or outcome.recipe.brief != brief:
        return True
    if outcome.recipe.voiceprints is Voiceprints.UNAVAILABLE:
        return engine.voiceprints is Voiceprints.USED
    return outcome.recipe.voiceprints is Voiceprints.USED and not standing.ruling.allows_voiceprints


def _forbidden_voiceprints(everything: Sequence[Standing]) -> Iterator[str]:
    for standing in everything:
        # With no outcome, a run that was stopped may still have made some.
        has_none = standing.outcome and standing.outcome.recipe.voiceprints is Voiceprints.FORBIDDEN
        if standing.recording.content and not standing.ruling.allows_voiceprints and not has_none:
            yield layout.voiceprints(standing.recording.content)


def _failed(task: Task, error: PhoneError) -> Analysis:
    fault = Fault(reason=Reason.FAILED, detail=f"{error}; the next run tries again")
    return Analysis(content=task.content, recipe=task.engine.recipe, num_samples=0, fault=fault)


def _commit(store: Store, analyses: Sequence[Analysis], settings: Settings) -> None:
    if not analyses:
        return
    with store.objects.lock():
        # A redo that fails must not take away the clips that there are.
        failed = {analysis.content for analysis in analyses if analysis.has_failed}
        keep = {old.content for old in store.catalogue.analyses.read_as(Outcome, failed) if not old.has_failed}
        analyses = [analysis for analysis in analyses if analysis.content not in keep]
        catch_returning_audio(store, analyses)
        if settings.find_duplicates:
            store.catalogue.echoes.put(find_echoes(store, analyses))
        store.catalogue.analyses.put(analyses)
        screen(store)
