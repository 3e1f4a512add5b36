"""Shows what a takedown would erase, for a steward to confirm."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Self

from phone_ingest.pipeline.exporting.export_log import exports_holding
from phone_ingest.pipeline.judging.standing import Standing
from phone_ingest.pipeline.releasing.samples import speakers_of
from phone_ingest.pipeline.splitting.held_out import Studied, studied
from phone_ingest.pipeline.splitting.voices import alike, prints_of, sounding_like
from phone_ingest.pipeline.stewarding.review import write_clip
from phone_ingest.pipeline.stewarding.targets import Request
from phone_ingest.pipeline.takedown import Plan, plan
from phone_ingest.records import Area, Clip, Record, Unreached
from phone_ingest.release.lineage import Lineage, shards_of
from phone_ingest.release.shelf import Shelf
from phone_ingest.speech.clustering import Prints
from phone_ingest.store.database import listed
from phone_ingest.store.store import Store
from phone_ingest.timeline import RATE, Span, overlaps

MOST_EXCERPTS = 20


class Excerpt(Record):
    """Where to hear a voice."""

    recording: str
    bundle: str
    clip: Clip

    @classmethod
    def longest(cls, standing: Standing, bundle: str, clips: Sequence[Clip]) -> Self:
        return cls(recording=standing.recording.id, bundle=bundle, clip=max(clips, key=lambda clip: clip.size))


class Loss(Record):
    id: str
    origin: str
    seconds: float
    is_whole: bool
    is_copy: bool
    excerpt: Excerpt | None = None


class Likeness(Record):
    """A voice elsewhere that may be the same person's. It stays unless it is named too."""

    origin: str
    speaker_id: str
    excerpt: Excerpt


class Preview(Record):
    recordings: list[Loss]
    samples: int
    """In the retained releases."""
    shards: int
    similar_voices: list[Likeness]
    exports: list[Unreached]

    def save_audio(self, store: Store, out: Path) -> None:
        """Numbered as they are listed."""
        excerpts: dict[str, list[Excerpt | None]] = {
            "recording": [loss.excerpt for loss in self.recordings],
            "similar": [voice.excerpt for voice in self.similar_voices],
        }
        for name, some in excerpts.items():
            for number, excerpt in enumerate(some[:MOST_EXCERPTS], 1):
                if excerpt:
                    write_clip(store, excerpt.bundle, excerpt.clip, out / f"{name}-{number}.flac")


def preview(store: Store, request: Request) -> Preview:
    found, losses, spans = plan(store, request), list[Loss](), {}
    named = {target.standing.recording.id: target.standing for target in found.targets}
    for standing in (*named.values(), *found.copies):
        cut, whole = found.cuts.get(standing.recording.content or ""), Span(0, standing.num_samples)
        erased = spans[standing.recording.id] = cut.spans if cut and cut.spans else (whole,)
        losses.append(
            Loss(
                id=standing.recording.id,
                origin=standing.recording.origin,
                seconds=sum(min(end, whole.end) - start for start, end in erased) / RATE,
                is_whole=not (cut and cut.spans),
                is_copy=standing.recording.id not in named,
                excerpt=_excerpt(store, standing, erased) if cut and len(losses) < MOST_EXCERPTS else None,
            )
        )
    retained = [manifest for area in Area for manifest in Shelf(store.objects, area).retained()]
    keys = Lineage(store.catalogue, shards_of(retained)).holding((), spans)
    samples = len(set().union(*keys.values()))
    similar, exports = list(_similar(store, found)), exports_holding(store, spans)
    return Preview(recordings=losses, samples=samples, shards=len(keys), similar_voices=similar, exports=exports)


def _excerpt(store: Store, standing: Standing, erased: tuple[Span, ...]) -> Excerpt | None:
    for analysis in store.catalogue.analyses.read([standing.recording.content or ""]):
        if analysis.bundle and (clips := [clip for clip in analysis.clips if overlaps(erased, clip.start, clip.end)]):
            return Excerpt.longest(standing, analysis.bundle, clips)
    return None


def _similar(store: Store, found: Plan) -> Iterator[Likeness]:
    targets = [target for target in found.targets if target.voices]
    heard = zip(targets, prints_of(store, (t.standing.recording.content or "" for t in targets)), strict=True)
    wanted = [prints.only(target.voices) for target, prints in heard if prints]
    if not wanted or not (theirs := Prints.stacked(wanted)).seconds.any():
        return
    contents = listed(sounding_like(found.ledger, theirs := theirs[theirs.seconds > 0]))
    for other in studied(store, found.ledger.where("content IN (FROM contents) AND NOT is_copy", contents=contents)):
        yield from _staying(store, other, alike(other.prints, theirs), found)


def _staying(store: Store, other: Studied, voices: set[int], found: Plan) -> Iterator[Likeness]:
    standing, analysis, _ = other
    cut, by_speaker = found.cuts.get(analysis.content), defaultdict(list)
    for clip, speaker in zip(analysis.clips, speakers_of(store, standing, analysis), strict=True):
        is_going = cut and (cut.spans is None or overlaps(cut.spans, clip.start, clip.end))
        if speaker.id and clip.voice in voices and not is_going:
            by_speaker[speaker.id].append(clip)
    for speaker_id, clips in by_speaker.items():
        excerpt = Excerpt.longest(standing, analysis.bundle or "", clips)
        yield Likeness(origin=standing.recording.origin, speaker_id=speaker_id, excerpt=excerpt)
