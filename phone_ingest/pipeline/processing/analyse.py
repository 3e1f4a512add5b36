"""A worker's whole job for one recording: decode, find speakers, cut, curate, transcribe, and store the result."""

import tempfile
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import cache
from typing import BinaryIO

from pydantic import ValidationError

from phone_ingest.audio.decode import decode, decode_channel
from phone_ingest.audio.fingerprint import marks_of
from phone_ingest.audio.pcm import Pcm, to_flac
from phone_ingest.audio.quality import is_unusable, measure_quality, spectrogram
from phone_ingest.errors import Unusable
from phone_ingest.pipeline.processing.listening import Listening
from phone_ingest.pipeline.workers import Allowance
from phone_ingest.privacy.treatment import Treatment
from phone_ingest.records import Analysis, Clip, Dropped, Fault, Loss, Passage, Reason, Turn, losses_of
from phone_ingest.speech import pauses
from phone_ingest.speech.channels import by_channel
from phone_ingest.speech.cutting import Cutting, passages_of
from phone_ingest.speech.engine import Engine
from phone_ingest.speech.fragments import as_fragments
from phone_ingest.store import layout
from phone_ingest.store.objects import Missing, Objects, open_objects, sha256_of
from phone_ingest.timeline import Span

DECODED = 0.05  # of the job
_objects = cache(open_objects)


@dataclass(frozen=True)
class Task:
    store_url: str
    content: str
    engine: Engine
    seed: str
    """From the store's secret, for the draws that protection makes."""


def analyse(task: Task, allowance: Allowance) -> Analysis:
    """The result is named by the original and the recipe, so a retry finds it and does nothing twice."""
    objects, recipe = _objects(task.store_url), task.engine.recipe
    result = layout.result(task.content, recipe.id)
    with suppress(Missing, ValidationError):  # a damaged one is made again
        earlier = Analysis.model_validate_json(objects.read(result))
        if not earlier.bundle or objects.exists(earlier.bundle):
            return earlier
    try:
        with objects.open(layout.original(task.content)) as file, decode(file, allowance.stage(0, DECODED)) as pcm:
            analysis = _analyse(file, pcm, task, objects, allowance)
    except Unusable as error:
        analysis = Analysis(content=task.content, recipe=recipe, num_samples=error.num_samples, fault=error.fault)
    objects.write(result, analysis.model_dump_json().encode())
    return analysis


def _analyse(file: BinaryIO, pcm: Pcm, task: Task, objects: Objects, allowance: Allowance) -> Analysis:
    engine = task.engine
    diarized = 0.1 if engine.brief.texts or engine.hears_everything else 0.85  # of the job
    diarization = engine.diarize(pcm, allowance.threads(), allowance.stage(DECODED, diarized))
    listening = Listening(objects, task.content, engine, pcm, allowance.threads(), allowance.stage(diarized, 0.97))
    with ExitStack() as scratch:
        channels = [scratch.enter_context(decode_channel(file, n)) for n in range(2) if engine.brief.by_channel]
        separated = by_channel(diarization, *channels) if channels else None
        diarization = separated or diarization
        cutting = Cutting(diarization, sound := pauses.measure(pcm), pcm.num_samples)
        units = listening.revise(cutting.units())
        if engine.brief.protection.randomizes:
            units = as_fragments(units, sound, cutting.pauses)
        kept, dropped = cutting.finish(units, engine.aim)

        treatment = Treatment(engine.brief, task.seed)
        discarded = treatment.discarded(kept)
        dropped += [Dropped(start, end, Reason.RANDOMIZED) for start, end, _ in discarded]
        bundle = _Bundle(scratch.enter_context(tempfile.TemporaryFile()), treatment, dropped)
        for turn, passage in zip(kept, passages_of(kept, units), strict=True):
            if turn not in discarded:
                bundle.add(channels[turn.voice] if separated else pcm, turn, passage)
        bundle_key = bundle.store(objects, task.content)
    if diarization.speakers is not None:
        objects.write(layout.voiceprints(task.content), diarization.speakers.to_bytes())

    losses = losses_of(bundle.dropped)
    return Analysis(
        content=task.content,
        recipe=engine.recipe,
        num_samples=pcm.num_samples,
        audio=pcm.sha256(),
        fault=None if bundle.clips else _why_no_clips(losses),
        bundle=bundle_key,
        losses=losses,
        remarks=tuple(listening.remarks),
        channel=pcm.channel,
        voices_are_channels=separated is not None,
        turns=tuple(diarization.turns),
        clips=tuple(bundle.clips),
        dropped=tuple(sorted(bundle.dropped)),
        stretches=tuple(listening.stretches),
        marks=tuple(bundle.marks),
    )


@dataclass
class _Bundle:
    """A recording's clips end to end, measured and fingerprinted as they are added."""

    file: BinaryIO
    treatment: Treatment
    dropped: list[Dropped]
    clips: list[Clip] = field(default_factory=list)
    marks: list[int] = field(default_factory=list)

    def add(self, pcm: Pcm, turn: Turn, passage: Passage | None) -> None:
        audio = pcm.read(span := Span(turn.start, turn.end))
        quality = measure_quality(audio, power := spectrogram(audio))
        if is_unusable(quality):
            self.dropped.append(Dropped(*span, Reason.UNUSABLE_SOUND))
            return
        self.marks += marks_of(power, span.start).tolist()
        if (treated := self.treatment.apply(audio, span.start)) is not audio:
            quality = measure_quality(treated, spectrogram(treated))
        offset, size = self.file.tell(), self.file.write(to_flac(treated))
        self.clips.append(Clip(*turn, offset, size, quality, passage, len(treated)))

    def store(self, objects: Objects, content: str) -> str | None:
        if not self.clips:
            return None
        objects.write(key := layout.bundle(content, sha256_of(self.file)), self.file)
        return key


def _why_no_clips(losses: Sequence[Loss]) -> Fault:
    for reason, _ in losses:
        if reason is not Reason.NO_SPEECH:
            return Fault(reason=reason, detail=f"it gave no clip, mostly for this reason: {reason.replace('_', ' ')}")
    return Fault(reason=Reason.NO_SPEECH, detail="no speech was found in it")
