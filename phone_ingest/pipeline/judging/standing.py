"""Where each recording stands today: the gate's word, its analysis, and its copies, taken together."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

from phone_ingest.records import (
    Act,
    Allotment,
    Area,
    Brief,
    Decision,
    Fault,
    Outcome,
    Protection,
    Reason,
    Recording,
    Screening,
    Split,
    Text,
    digest,
)
from phone_ingest.rights.gate import Ruling
from phone_ingest.timeline import Span, merged, overlaps


@dataclass(frozen=True)
class Standing:
    recording: Recording
    ruling: Ruling
    """Its own, made stricter by what holds for the same bytes elsewhere."""
    outcome: Outcome | None
    decisions: Sequence[Decision] = ()
    copy_of: Recording | None = None
    echoes: frozenset[Span] = frozenset()
    """Its clips whose audio a better or an earlier recording has too."""
    is_replaced: bool = False
    """By the same audio, moved or saved again. It matters only to the releases that hold it."""
    screening: Screening | None = None
    """Under today's lists."""
    erased: Sequence[Span] = ()
    companions: Collection[Span] = ()
    """Its fragments that left with a sample which held erased audio."""
    refused: frozenset[Span] = frozenset()
    """Those of its echoes that are of a refused recording."""
    allotment: Allotment | None = None
    """None in train, unless some of it is kept out."""
    texts: Sequence[Text] = ()
    """Its own or a copy's, and its book's."""
    is_frozen: bool = False
    """In dev or test, for good."""

    @cached_property
    def fault(self) -> Fault | None:
        """The first reason that it cannot be released, or None if it can."""
        if self.recording.fault or self.ruling.is_refusal:
            return self.recording.fault or self.ruling.fault
        if self.copy_of:
            return Fault(reason=Reason.DUPLICATE, detail=f"it is a copy of {self.copy_of.origin}")
        if self.outcome is None:
            step = "processed" if self.recording.content else "fetched"
            return Fault(reason=Reason.PENDING, detail=f"it has not been {step} yet")
        return self.outcome.fault or self.want_of_protection or self._want_of_clips or self.ruling.fault

    @property
    def want_of_protection(self) -> Fault | None:
        brief = self.outcome.recipe.brief if self.outcome else Brief()
        if not self.ruling.is_met_by(brief.protection, brief.disguise):
            detail = "it was cut with less protection than it needs now: run `phone-ingest process`"
            return Fault(reason=Reason.UNPROTECTED, detail=detail)
        if brief.protection.anonymizes and not self.screening:
            return Fault(reason=Reason.PENDING, detail="the deny and allow lists have yet to be applied to it")
        return None

    @property
    def is_ready_to_search(self) -> bool:
        """Until its protection is as it should be, nobody knows what of it is redacted."""
        return bool(self.outcome and not self.outcome.has_failed and not self.want_of_protection)

    @property
    def _want_of_clips(self) -> Fault | None:
        if self.releasable_samples:
            return None
        if self.allotment and self.allotment.kept_out:
            shares = self.allotment.kept_out[0].shares
            return Fault(reason=Reason.HELD_OUT, detail=f"it shares a {shares} with dev or test, so is not in train")
        if self.echoes:
            return Fault(reason=Reason.DUPLICATE, detail="all its speech is in other recordings")
        if self.companions:
            return Fault(reason=Reason.RANDOMIZED, detail="its fragments left with samples that held erased audio")
        return Fault(reason=Reason.PERSONAL, detail="each of its clips may hold personal data")

    @cached_property
    def withheld(self) -> dict[Span, Reason]:
        """Clips of its analysis that are not to be released."""
        personal = dict.fromkeys(self.redacted, Reason.PERSONAL)
        others = dict.fromkeys(self.companions, Reason.RANDOMIZED) | dict.fromkeys(self.echoes, Reason.DUPLICATE)
        others = dict.fromkeys(self._kept_out, Reason.HELD_OUT) | others
        return {clip: reason for clip, reason in others.items() if not overlaps(self.erased, *clip)} | personal

    @property
    def redacted(self) -> Sequence[Span]:
        return self.screening.clips if self.screening else ()

    @property
    def _kept_out(self) -> list[Span]:
        return [Span(start, end) for start, end, _ in self.allotment.kept_out] if self.allotment else []

    @property
    def split(self) -> Split:
        return self.allotment.split if self.allotment else "train"

    @property
    def has_text(self) -> bool:
        """Whether any of its clips can be transcribed."""
        return bool(self.outcome and (self.outcome.recipe.brief.texts or self.outcome.recipe.makes_transcripts))

    @property
    def barred(self) -> list[Span]:
        """What no release may hold of it, however old."""
        return merged([*self.erased, *self.refused, *(self.screening.stretches if self.screening else ())])

    @cached_property
    def losses(self) -> Counter[Reason]:
        """Within the recording."""
        losses = Counter(dict(self.outcome.losses if self.outcome else ()))
        for clip, reason in self.withheld.items():
            losses[reason] += clip.length
        return losses

    @property
    def releasable_samples(self) -> int:
        return self.num_samples - self.losses.total()

    @property
    def is_wanted(self) -> bool:
        """Whether it is worth analysing. Withheld audio is, so that it can be heard, and released at once."""
        return not (self.ruling.is_refusal or self.copy_of)

    @property
    def awaits_review(self) -> bool:
        has_fault = self.recording.fault or (self.outcome and self.outcome.fault)
        return bool(
            self.recording.content
            and self.ruling.question
            and not self.ruling.is_refusal
            and not has_fault
            and not self.is_replaced
        )

    @property
    def num_samples(self) -> int:
        """As decoded, or as the header says where it has not been. What was never fetched has none."""
        fetched = self.recording.expected_samples if self.recording.content else 0
        return (self.outcome and self.outcome.num_samples) or fetched

    @property
    def named_voices(self) -> dict[int | None, str | None]:
        """Who a steward says each voice is. Another analysis numbers its voices anew."""
        named = (d for d in self.decisions if d.act is Act.NAMED_VOICE)
        return {d.voice: d.person for d in named if self.outcome and d.about == self.outcome.recipe.id}

    @cached_property
    def edition(self) -> str:
        """Changes whenever its samples would, but not when some are barred: the rest then stay where they are."""
        metadata = (
            self.recording.description.model_dump_json(),
            self.named_voices,
            self.ruling.pool,
            self.ruling.license,
            self.split,
            self._kept_out,
        )
        return digest(self.recording.id, self.outcome and self.outcome.id, sorted(self.echoes), *metadata)

    @property
    def split_basis(self) -> str:
        """Changes whenever its split might."""
        return digest(self.outcome and self.outcome.id, self.recording.description.model_dump_json(), self.named_voices)

    @property
    def is_secret(self) -> bool:
        """Whether its origin would tell whose a pseudonymous sample is."""
        return not self.recording.is_on_the_web or self.ruling.protection is not Protection.NONE

    @property
    def area(self) -> Area | None:
        """That it belongs in."""
        return self.ruling.pool.area if self.ruling.pool and not self.fault else None
