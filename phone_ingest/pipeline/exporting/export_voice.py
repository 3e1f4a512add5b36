"""Cuts released clips anew from their originals, for speech synthesis. Nothing protected may come this way."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from phone_ingest.audio.decode import decode, decode_channel, recorded_rate
from phone_ingest.errors import PhoneError, counted
from phone_ingest.exports.parts import Item
from phone_ingest.pipeline.judging.facts import standings
from phone_ingest.pipeline.judging.standing import Standing
from phone_ingest.records import Analysis, Pool, Protection
from phone_ingest.release.lineage import Lineage
from phone_ingest.release.shelf import check_content
from phone_ingest.store import layout
from phone_ingest.store.store import Store
from phone_ingest.timeline import RATE, Span, overlaps

HIGHEST_RATE = 24_000
CLEAN = "snr_db >= 20 AND clipping < 0.001 AND text_origin <> 'machine'"
SUGGESTED = 5

log = logging.getLogger(__name__)


class Place(NamedTuple):
    content: str
    channel: int | None
    """Where each speaker has one. Otherwise decoding mixes as it did before."""
    span: Span


class Voice:
    """Those of one speaker's rows that may be cut anew today, and the rate that their originals allow."""

    def __init__(self, store: Store, rows: pa.Table, speaker: str | None) -> None:
        plain = rows.filter((pc.field("protection") == Protection.NONE.value) & ~pc.field("disguised"))
        if not (theirs := plain.filter(pc.field("speaker_id") == (speaker or ""))):
            raise PhoneError(_no_clips(plain, speaker))
        self._store, self._silenced = store, set[str]()
        self._places = dict(self._permitted(theirs))
        if not self._places:
            raise PhoneError(f"the recordings of {speaker} now need protection, or may no longer be released")
        rates = {content: self._rate_of(content) for content in {place.content for place in self._places.values()}}
        lengths = Counter[int]()
        for place in self._places.values():
            lengths[rates[place.content]] += place.span.length
        # One telephone call should not bring all the rest down to its rate.
        self.rate = max(lengths, key=lambda rate: (lengths[rate], rate))
        kept = [key for key, place in self._places.items() if rates[place.content] >= self.rate]
        self.rows = theirs.filter(pc.field("key").isin(kept))
        if count := len(theirs) - len(self._places):
            log.warning("Left out %s whose recordings are now protected, withheld or cut anew", counted(count, "clip"))
        if count := len(self._places) - len(kept):
            log.warning("Left out %s whose originals are below %d Hz", counted(count, "clip"), self.rate)

    def items(self, rows: pa.Table) -> Iterator[Item]:
        """Each original is decoded once, to disk."""
        by_source = defaultdict(list)
        for row in rows.select(["key", "text", "normalized"]).to_pylist():
            by_source[self._places[row["key"]][:2]].append(row)
        for (content, channel), own in by_source.items():
            with self._store.objects.open(name := layout.original(content)) as file:
                if content not in self._silenced:
                    check_content(name, file)
                opened = decode(file, rate=self.rate) if channel is None else decode_channel(file, channel, self.rate)
                with opened as pcm:
                    for row in own:
                        span = Span(*(at * self.rate // RATE for at in self._places[row["key"]].span))
                        yield {**row, "audio": pcm.read(span), "rate": self.rate}

    def _permitted(self, rows: pa.Table) -> Iterator[tuple[str, Place]]:
        pools = dict(zip(rows["key"].to_pylist(), map(Pool, rows["pool"].to_pylist()), strict=True))
        spans, wanted = (
            Lineage(self._store.catalogue).spans("key", pools.keys()),
            defaultdict[str, dict[Span, str]](dict),
        )
        by_id = {s.recording.id: s for s in standings(self._store, {recording for _, recording, _ in spans})}
        for key, recording, span in spans:
            if (standing := by_id.get(recording)) and _allows(standing, pools[key], span):
                wanted[content := standing.recording.content or ""][span] = key
                self._silenced.update([content] if standing.erased else [])
        for analysis in self._store.catalogue.analyses.stream_as(Analysis, list(wanted)):
            for clip in analysis.clips:
                if found := wanted[analysis.content].get(span := Span(clip.start, clip.end)):
                    yield found, Place(analysis.content, clip.voice if analysis.voices_are_channels else None, span)

    def _rate_of(self, content: str) -> int:
        with self._store.objects.open(layout.original(content)) as file:
            return min(recorded_rate(file), HIGHEST_RATE)


def _allows(standing: Standing, pool: Pool, span: Span) -> bool:
    return (
        standing.fault is None
        and standing.ruling.pool is pool
        and standing.ruling.is_met_by(Protection.NONE, False)
        and span not in standing.withheld
        and not overlaps(standing.barred, *span)
    )


def _no_clips(rows: pa.Table, speaker: str | None) -> str:
    totals = rows.filter(pc.field("speaker_id").is_valid()).group_by("speaker_id").aggregate([("num_samples", "sum")])
    most: Sequence[Item] = totals.sort_by([("num_samples_sum", "descending")]).slice(0, SUGGESTED).to_pylist()
    listed = ", ".join(f"{row['speaker_id']} ({row['num_samples_sum'] / RATE / 60:.1f} min)" for row in most)
    trouble = f"{speaker} has no clean, unprotected, transcribed clips here" if speaker else "tts needs --speaker"
    return f"{trouble}; " + (f"these have the most: {listed}" if most else "no speaker has any unprotected clips")
