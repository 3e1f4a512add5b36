"""Hears untranscribed clips, on demand, so that they can be searched. Their words go to the index alone."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from phone_ingest.audio.decode import decode
from phone_ingest.audio.pcm import Pcm
from phone_ingest.errors import PhoneError
from phone_ingest.models.whisper import Whisper
from phone_ingest.pipeline.finding import indexing
from phone_ingest.pipeline.finding.keywords import Corpus
from phone_ingest.pipeline.judging.screening import screen
from phone_ingest.pipeline.judging.tombstones import Tombstones
from phone_ingest.pipeline.workers import Allowance, Job, Progress, run_jobs
from phone_ingest.records import Brief, Said, Screened
from phone_ingest.search.wording import with_heard, within
from phone_ingest.search.words import as_heard
from phone_ingest.speech.engine import Engine
from phone_ingest.speech.hearing import Spoken, batches
from phone_ingest.speech.listener import is_made_out
from phone_ingest.store import layout
from phone_ingest.store.objects import open_objects
from phone_ingest.store.store import Store
from phone_ingest.timeline import Span

COMMIT_EVERY = 10  # recordings: what a crash may lose


@dataclass(frozen=True)
class Task:
    store_url: str
    content: str
    basis: str
    clips: Sequence[Span]
    language: str
    engine: Engine


def index_audio(store: Store, engine: Engine, progress: Progress) -> dict[str, PhoneError]:
    """Returns what failed, by origin. A rerun tries only that."""
    with store.objects.lock():
        indexing.index(screen(store))
    corpus, jobs, failed = Corpus.opened(store), [], dict[str, PhoneError]()
    for analysis in store.catalogue.analyses.stream_as(Screened, corpus.with_unheard_clips):
        erased = corpus.ledger.facts.tombstones.erased(analysis.content)
        brief, clips = analysis.recipe.brief, indexing.gathered(store, analysis, erased).unheard
        if clips and not brief.protection.anonymizes:  # a second hearing would not be searched for personal data
            hearing = _with_best_recognizer(engine)
            task = Task(store.objects.url, analysis.content, analysis.cut, clips, brief.spoken, hearing)
            jobs.append(Job(task, sum(clip.length for clip in clips), hearing.time_limit_s(analysis.num_samples)))
    results = run_jobs(hear, jobs, engine.workers, engine.settings.cores, progress)
    while done := list(islice(results, COMMIT_EVERY)):
        failed |= {corpus.ready[t.content].origin: e for t, e in done if isinstance(e, PhoneError)}
        _commit(store, [(task, words) for task, words in done if not isinstance(words, PhoneError)])
    return failed


def _with_best_recognizer(engine: Engine) -> Engine:
    return replace(engine, settings=engine.settings.model_copy(update={"machine_transcripts": True})).briefed(Brief())


def hear(task: Task, allowance: Allowance) -> list[Said]:
    """It writes nothing, so a takedown meanwhile has nothing of it to miss."""
    model, progress = task.engine.recognizer(task.engine.best_recognizer, allowance.threads()), allowance.stage(0, 1)
    heard: dict[Span, list[Spoken]] = {}
    with open_objects(task.store_url).open(layout.original(task.content)) as file, decode(file) as pcm:
        for clip, words in _timed(pcm, task.clips, model, task.language):
            heard[clip] = words
            progress(len(heard) / len(task.clips))
        # Whisper sometimes skips a sentence, and seldom the same one in other company.
        skipped = [clip for clip, words in heard.items() if not is_made_out([word.text for word in words], clip)]
        for clip, words in _timed(pcm, skipped, model, task.language) if len(skipped) < len(heard) else ():
            heard[clip] = max(heard[clip], words, key=lambda some: len({word.text for word in some}))
    return [
        said
        for clip, words in heard.items()
        for word in words
        for said in as_heard(word.text, within(clip, word.start, word.end), math.exp(sum(word.log_probabilities)))
    ]


def _timed(pcm: Pcm, clips: Sequence[Span], model: Whisper, language: str) -> Iterator[tuple[Span, list[Spoken]]]:
    for batch in batches(pcm, clips, model, language):
        yield from batch.score(batch.transcribe()).items()


def _commit(store: Store, done: Sequence[tuple[Task, list[Said]]]) -> None:
    """What has been taken down or cut again since its worker read it is dropped."""
    with store.objects.lock():
        tombstones, wordings = Tombstones(store), []
        analyses = {
            a.content: a for a in store.catalogue.analyses.read_as(Screened, [task.content for task, _ in done])
        }
        for task, words in done:
            if (analysis := analyses.get(task.content)) and analysis.cut == task.basis:
                wording = indexing.gathered(store, analysis, tombstones.erased(task.content))
                wordings.append((analysis, with_heard(wording, task.clips, words)))
        indexing.put(store, wordings)
