"""One recording as its page shows it, and who may hear what of it."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from phone_ingest.pipeline.judging.standing import Standing
from phone_ingest.records import Analysis, Clip, Dropped, Finding, Reason
from phone_ingest.timeline import Span, overlaps


class Part(NamedTuple):
    clip: Clip
    reason: Reason | None
    """Why it is left out."""


@dataclass(frozen=True)
class View:
    standing: Standing
    analysis: Analysis
    is_steward: bool
    is_published: bool

    @cached_property
    def parts(self) -> list[Part]:
        """Without what a takedown has yet to finish erasing."""
        if self.standing.ruling.reason is Reason.TAKEN_DOWN:
            return []
        clips = (clip for clip in self.analysis.clips if not overlaps(self.standing.erased, clip.start, clip.end))
        return [Part(clip, self.standing.withheld.get(Span(clip.start, clip.end))) for clip in clips]

    @property
    def left_out(self) -> list[Dropped]:
        return sorted([*self.analysis.dropped, *(Dropped(*clip[:2], reason) for clip, reason in self.parts if reason)])

    def may_hear(self, part: Part) -> bool:
        """Anyone but a steward hears and reads only what the public can, and no fragments in their order."""
        is_public = self.is_published and not self.analysis.recipe.brief.protection.randomizes
        return self.is_steward or (is_public and not part.reason)

    def findings(self, clip: Clip) -> list[Finding]:
        within = (s for s in self.analysis.stretches if s.start < clip.end and clip.start < s.end)
        return sorted({finding for stretch in within for finding in stretch.findings})
