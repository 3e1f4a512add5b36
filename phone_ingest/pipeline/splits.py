"""Keeps the draw of dev and test: makes it when there is enough, makes it again as the corpus grows, and freezes it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import fmean

from phone_ingest.errors import PhoneError
from phone_ingest.pipeline.allotting import allot, releasable
from phone_ingest.pipeline.held_out import HeldOut, Studied, people_of, studied
from phone_ingest.pipeline.samples import Speaker, speakers_of, traits_of
from phone_ingest.pipeline.screening import screen
from phone_ingest.pipeline.standing import Standing, standings
from phone_ingest.pipeline.voices import leaders
from phone_ingest.records import Act, Clip, Decision, Draw, Held, TextKind
from phone_ingest.release.balance import snr_band
from phone_ingest.release.drawing import Part, draw
from phone_ingest.settings import SplitSettings
from phone_ingest.speech.clustering import Prints
from phone_ingest.store.store import Store
from phone_ingest.timeline import RATE, Span, overlaps

# A new draw rewrites many shards. One that found too little costs nothing to replace.
GROWTH, GROWTH_IF_EMPTY = 1.25, 1.05
_NOTE = "splits"


def draw_of(store: Store) -> Draw:
    return Draw.model_validate_json(store.catalogue.note(_NOTE) or "{}")


def save_draw(store: Store, made: Draw) -> None:
    store.catalogue.put_note(_NOTE, made.model_dump_json())


def settle(store: Store, settings: SplitSettings, everything: list[Standing], anew: bool = False) -> list[Standing]:
    """The standings, once each recording has its split. The caller holds the lock."""
    current, candidates = draw_of(store), releasable(everything)
    hours = sum(standing.releasable_samples for standing in candidates if standing.has_text) / RATE / 3600
    growth = GROWTH if current.held else GROWTH_IF_EMPTY
    has_changed = not current.hours_with_text / growth <= hours <= current.hours_with_text * growth
    if not current.is_frozen and (anew or (has_changed and (current.held or hours >= settings.least_hours))):
        save_draw(store, current := Draw(held=tuple(_drawn(store, candidates, settings)), hours_with_text=hours))
    while allot(store, current, everything):
        everything = standings(store)
    return everything


def redraw(store: Store, settings: SplitSettings) -> Draw:
    with store.objects.lock():
        if draw_of(store).is_frozen:
            raise PhoneError("the splits are frozen, and cannot be drawn again")
        screen(store)
        settle(store, settings, standings(store), anew=True)
        return draw_of(store)


def freeze(store: Store, seen: Draw, by: str) -> None:
    """`seen` is the draw that the steward looked at."""
    with store.objects.lock():
        if draw_of(store) != seen:
            raise PhoneError("the splits have just changed: look at them again")
        if not seen.held:
            raise PhoneError("there is no dev or test set to freeze: the transcribed subset is too small")
        if not seen.is_frozen:
            store.catalogue.decisions.put([Decision(subject=_NOTE, act=Act.FROZE, by=by)])
            save_draw(store, seen.model_copy(update={"is_frozen": True}))


def _drawn(store: Store, candidates: Sequence[Standing], settings: SplitSettings) -> Iterator[Held]:
    parts = [_part_unheard(store, standing) for standing in candidates if not standing.has_text]
    voices = defaultdict[str, list[Prints]](list)
    for found in studied(store, [standing for standing in candidates if standing.has_text]):
        for speaker, clips in _by_speaker(store, found).items():
            parts.append(_part(found, speaker, clips))
            if found.prints and speaker.id:
                own = found.prints.only({clip.voice for clip in clips})
                voices[speaker.id].append(own.pooled())
    leader = leaders({speaker: Prints.stacked(some) for speaker, some in voices.items()})
    held = draw([replace(part, speaker=leader.get(part.speaker, part.speaker)) for part in parts], settings)

    # The draw goes by each speaker's average print, and knows no sentences. Where the two still meet, dev gives way.
    yield from (test := [one for one in held if one.split == "test"])
    in_test, dev = HeldOut(store, test, candidates), {one.content: one for one in held if one.split == "dev"}
    for found in studied(store, [standing for standing in candidates if standing.recording.content in dev]):
        one, shared = dev[found.analysis.content], {clip[:2] for clip in in_test.shared_by(found)[0]}
        if left := tuple(clip for clip in one.clips if clip not in shared):
            yield one.model_copy(update={"clips": left})


def _by_speaker(store: Store, found: Studied) -> dict[Speaker, list[Clip]]:
    standing, analysis, _ = found
    clips, barred = defaultdict(list), standing.barred
    for clip, speaker in zip(analysis.clips, speakers_of(store, standing, analysis), strict=True):
        if clip[:2] not in standing.withheld and not overlaps(barred, clip.start, clip.end):
            clips[speaker].append(clip)
    return clips


def _part(found: Studied, speaker: Speaker, clips: Sequence[Clip]) -> Part:
    standing, brief, content = found.standing, found.analysis.recipe.brief, found.analysis.content
    is_fit = speaker.id and not (brief.protection.randomizes or brief.disguise)
    fit = [Span(c.start, c.end) for c in clips if is_fit and c.passage and c.passage.origin is not TextKind.MACHINE]
    traits = traits_of(standing.recording.description, speaker.person) | {
        "snr": snr_band(fmean(clip.quality.snr_db for clip in clips)),
        "pool": standing.ruling.pool,  # or the public might get no test set at all
    }
    return Part(
        content=content,
        work=standing.recording.description.work or content,
        speaker=speaker.id or content,
        length=sum(clip.end - clip.start for clip in clips),
        transcribed=sum(clip.end - clip.start for clip in clips if clip.passage),
        clips=fit,
        traits=tuple((name, value) for name, value in traits.items() if value),
    )


def _part_unheard(store: Store, standing: Standing) -> Part:
    """Untranscribed speech matters only as a cost, so its description is enough."""
    content = standing.recording.content or ""
    speaker = min(people_of(store, standing), default=content)
    return Part(content, standing.recording.description.work or content, speaker, standing.releasable_samples)
