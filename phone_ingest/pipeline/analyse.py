"""A worker's whole job for one recording: decode, find speakers, cut, and store the result."""

import hashlib
import io
import tempfile
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import cache
from typing import BinaryIO

import numpy as np

from phone_ingest.audio.decode import decode, decode_channel
from phone_ingest.audio.pcm import Pcm
from phone_ingest.errors import Unusable
from phone_ingest.pipeline.workers import Allowance
from phone_ingest.records import Analysis, Clip, Dropped, Fault, Loss, Reason, Turn
from phone_ingest.speech import pauses
from phone_ingest.speech.channels import by_channel
from phone_ingest.speech.clustering import Prints
from phone_ingest.speech.cutting import cut
from phone_ingest.speech.engine import Engine
from phone_ingest.store import layout
from phone_ingest.store.objects import Missing, Objects, open_objects
from phone_ingest.timeline import Span

_objects = cache(open_objects)


@dataclass(frozen=True)
class Task:
    store_url: str
    content: str
    engine: Engine


def analyse(task: Task, allowance: Allowance) -> Analysis:
    """The result is named by the original and the recipe, so a retry finds it and does nothing twice."""
    objects, recipe = _objects(task.store_url), task.engine.recipe
    result = layout.result(task.content, recipe.id)
    with suppress(Missing):
        return Analysis.model_validate_json(objects.read(result))
    try:
        with objects.open(layout.original(task.content)) as file, decode(file, allowance.stage(0, 0.2)) as pcm:
            analysis = _analyse(file, pcm, task, objects, allowance)
    except Unusable as error:
        analysis = Analysis(content=task.content, recipe=recipe, num_samples=error.num_samples, fault=error.fault)
    objects.write(result, analysis.model_dump_json().encode())
    return analysis


def _analyse(file: BinaryIO, pcm: Pcm, task: Task, objects: Objects, allowance: Allowance) -> Analysis:
    diarization = task.engine.diarize(pcm, allowance.threads, allowance.stage(0.2, 0.92))
    with ExitStack() as scratch:
        channels = [scratch.enter_context(decode_channel(file, n)) for n in range(2) if task.engine.by_channel]
        separated = by_channel(diarization, *channels) if channels else None
        diarization = separated or diarization
        kept, dropped = cut(diarization, pauses.measure(pcm), pcm.num_samples, task.engine.aim)
        flacs = ((channels[voice] if separated else pcm).flac(Span(start, end)) for start, end, voice in kept)
        bundle, clips = _store_clips(kept, flacs, task.content, objects) if kept else (None, [])
    if diarization.speakers is not None:
        objects.write(layout.voiceprints(task.content), _serialized(diarization.speakers))
    losses = _losses(dropped)
    return Analysis(
        content=task.content,
        recipe=task.engine.recipe,
        num_samples=pcm.num_samples,
        fault=None if clips else _why_no_clips(losses),
        bundle=bundle,
        losses=losses,
        channel=pcm.channel,
        voices_are_channels=separated is not None,
        turns=tuple(diarization.turns),
        clips=tuple(clips),
        dropped=tuple(dropped),
    )


def _store_clips(
    kept: Sequence[Turn], flacs: Iterable[bytes], content: str, objects: Objects
) -> tuple[str, list[Clip]]:
    clips, sha256 = [], hashlib.sha256()
    with tempfile.TemporaryFile() as file:
        for turn, flac in zip(kept, flacs, strict=True):
            clips.append(Clip(*turn, file.tell(), len(flac)))
            file.write(flac)
            sha256.update(flac)
        bundle = layout.bundle(content, sha256.hexdigest())
        objects.write(bundle, file)
    return bundle, clips


def _serialized(speakers: Prints) -> bytes:
    data = io.BytesIO()
    np.savez(data, directions=speakers.directions, seconds=speakers.seconds)
    return data.getvalue()


def _losses(dropped: Sequence[Dropped]) -> tuple[Loss, ...]:
    totals: Counter[Reason] = Counter()
    for start, end, reason in dropped:
        totals[reason] += end - start
    return tuple(Loss(*total) for total in totals.most_common())


def _why_no_clips(losses: Sequence[Loss]) -> Fault:
    for loss in losses:
        if loss.reason is not Reason.NO_SPEECH:
            return Fault(reason=loss.reason, detail="its speech has no second of one voice between pauses")
    return Fault(reason=Reason.NO_SPEECH, detail="no speech was found in it")
