"""Keeps the draw of dev and test: makes it when there is enough, makes it again as the corpus grows, and freezes it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from statistics import fmean

from phone_ingest.errors import PhoneError
from phone_ingest.pipeline.judging.ledger import Ledger
from phone_ingest.pipeline.judging.screening import screen
from phone_ingest.pipeline.maintaining.backup import back_up_if_behind
from phone_ingest.pipeline.releasing.samples import Speaker, speakers_of, traits_of
from phone_ingest.pipeline.splitting.allotting import Candidate, allot, candidates_of, unsplit
from phone_ingest.pipeline.splitting.held_out import HeldOut, Studied, is_unaltered, may_be, studied
from phone_ingest.pipeline.splitting.voices import leaders
from phone_ingest.pipeline.status import latest_releases
from phone_ingest.records import Act, Clip, Decision, Draw, Held, Pool, Split, TextKind, Voiceprints
from phone_ingest.release.balance import snr_band
from phone_ingest.release.drawing import Part, draw
from phone_ingest.release.lineage import Lineage, shards_of
from phone_ingest.settings import SplitSettings
from phone_ingest.speech.clustering import Prints
from phone_ingest.store.database import listed
from phone_ingest.store.store import Store
from phone_ingest.timeline import RATE, Span, overlaps

# A new draw rewrites many shards. One that found too little costs nothing to replace.
GROWTH, GROWTH_IF_EMPTY = 1.25, 1.05


def settle(ledger: Ledger, settings: SplitSettings, anew: bool = False) -> Ledger:
    """Gives each recording its split. The caller holds the lock."""
    catalogue, candidates = ledger.store.catalogue, candidates_of(ledger)
    current, hours = catalogue.draw(), sum(one.samples_to_split for one in candidates if one.has_text) / RATE / 3600
    is_due = (current.held or hours >= settings.least_hours) and _is_outdated(current, candidates, hours)
    if not current.is_frozen and (anew or is_due):
        catalogue.put_draw(current := Draw(held=_drawn(ledger, candidates, settings), hours_with_text=hours))
    while allot(ledger, current, candidates):
        candidates = candidates_of(ledger := Ledger.kept(ledger.store))
    return ledger


def _is_outdated(current: Draw, candidates: Sequence[Candidate], hours: float) -> bool:
    growth, held = GROWTH if current.held else GROWTH_IF_EMPTY, {one.content: one for one in current.held}
    left = [(held[candidate.content], candidate) for candidate in candidates if candidate.content in held]
    drawn, remaining = _clips_by_split(current.held), _clips_by_split(one for one, _ in left)
    return (
        not current.hours_with_text / growth <= hours <= current.hours_with_text * growth
        or any(remaining[split] * GROWTH < count for split, count in drawn.items())
        or any(one.split_basis != candidate.split_basis for one, candidate in left)
    )


def _clips_by_split(held: Iterable[Held]) -> Counter[Split]:
    return Counter(one.split for one in held for _ in one.clips)


def redraw(store: Store, settings: SplitSettings) -> Draw:
    with store.objects.lock():
        if store.catalogue.draw().is_frozen:
            raise PhoneError("the splits are frozen, and cannot be drawn again")
        settle(screen(store), settings, anew=True)
        return store.catalogue.draw()


def freeze(store: Store, seen: Draw, by: str) -> None:
    """As the latest releases have them. `seen` is the draw that the steward looked at."""
    with store.objects.lock():
        latest = latest_releases(store).values()
        if store.catalogue.draw() != seen or any(manifest.draw != draw_name(store, seen) for manifest in latest):
            raise PhoneError("the latest release has other splits: make a release, and look at them again")
        if seen.is_frozen:
            return
        held = tuple(_as_released(store, Lineage(store.catalogue, shards_of(latest))))
        if len(_clips_by_split(held)) < 2:
            raise PhoneError("there is no dev or test set to freeze")
        store.catalogue.decisions.put([Decision(subject="the splits", act=Act.FROZE, by=by)])
        store.catalogue.put_draw(seen.model_copy(update={"held": held, "is_frozen": True}))
    back_up_if_behind(store)


def draw_name(store: Store, made: Draw) -> str | None:
    """For a manifest. Releases of the two areas that have the same one are disjoint together."""
    return store.pseudonym("draw", made.id) if made.held else None


def _as_released(store: Store, lineage: Lineage) -> Iterator[Held]:
    held = listed(one.content for one in store.catalogue.draw().held)
    drawn = Ledger(store).where("content IN (FROM held)", held=held)
    by_edition = {standing.edition: standing for standing in drawn if standing.split != "train"}
    clips = defaultdict[str, list[Span]](list)
    for edition, _, span in sorted(lineage.spans("edition", by_edition.keys())):
        clips[edition].append(span)
    for edition, standing in by_edition.items():
        if standing.recording.content and clips[edition]:
            yield Held(
                content=standing.recording.content,
                split=standing.split,
                clips=tuple(clips[edition]),
                stays_internal=standing.ruling.pool is Pool.INTERNAL,
            )


def _drawn(ledger: Ledger, candidates: Sequence[Candidate], settings: SplitSettings) -> tuple[Held, ...]:
    store, parts = ledger.store, [_part_unheard(one) for one in candidates if not one.has_text]
    with_text = unsplit(ledger, [one.id for one in candidates if one.has_text])
    voices = defaultdict[str, list[Prints]](list)
    for found in studied(store, with_text):
        for speaker, clips in _by_speaker(store, found).items():
            parts.append(_part(store, found, speaker, clips))
            if found.prints and speaker.id:
                voices[speaker.id].append(found.prints.only({clip.voice for clip in clips}).pooled())
    leader = leaders({speaker: Prints.stacked(some) for speaker, some in voices.items()})
    held = draw([replace(part, speaker=leader.get(part.speaker, part.speaker)) for part in parts], settings)

    by_content = {standing.recording.content: standing for standing in with_text}
    held = [one.model_copy(update={"split_basis": by_content[one.content].split_basis}) for one in held]
    test, dev = ([one for one in held if one.split == split] for split in ("test", "dev"))
    dev = list(_apart_from(HeldOut(store, test, with_text), dev, studied(store, [by_content[d.content] for d in dev])))
    return (*test, *dev) if dev else ()


def _apart_from(test: HeldOut, dev: Sequence[Held], studies: Iterable[Studied]) -> Iterator[Held]:
    """The draw goes by each speaker's average print, and knows no sentences. Where the two meet, dev gives way."""
    shared = {found.analysis.content: {clip[:2] for clip in test.shared_by(found)[0]} for found in studies}
    for one in dev:
        if left := tuple(clip for clip in one.clips if clip not in shared[one.content]):
            yield one.model_copy(update={"clips": left})


def _by_speaker(store: Store, found: Studied) -> dict[Speaker, list[Clip]]:
    standing, analysis, _ = found
    clips, barred = defaultdict(list), standing.barred
    for clip, speaker in zip(analysis.clips, speakers_of(store, standing, analysis), strict=True):
        if clip[:2] not in standing.withheld and not overlaps(barred, clip.start, clip.end):
            clips[speaker].append(clip)
    return clips


def _part(store: Store, found: Studied, speaker: Speaker, clips: Sequence[Clip]) -> Part:
    standing, recipe, content = found.standing, found.analysis.recipe, found.analysis.content
    # One that waits for its voiceprints could not be kept out of train by them.
    is_fit = speaker.id and is_unaltered(found.analysis) and recipe.voiceprints is not Voiceprints.UNAVAILABLE
    fit = [Span(c.start, c.end) for c in clips if is_fit and c.passage and c.passage.origin is not TextKind.MACHINE]
    traits = traits_of(standing.recording.description, speaker.person) | {
        "snr": snr_band(fmean(clip.quality.snr_db for clip in clips)),
        "pool": standing.ruling.pool,  # or the public might get no test set at all
    }
    return Part(
        content=content,
        ties=frozenset({standing.recording.description.work or content, *may_be(store, standing, speaker)}),
        speaker=speaker.id or content,
        length=sum(clip.end - clip.start for clip in clips),
        transcribed=sum(clip.end - clip.start for clip in clips if clip.passage),
        clips=fit,
        traits=tuple((name, value) for name, value in traits.items() if value),
    )


def _part_unheard(one: Candidate) -> Part:
    """Untranscribed speech matters only as a cost, so its description is enough."""
    ties = frozenset({one.work or one.content, *one.people})
    return Part(one.content, ties, min(one.people, default=one.content), one.samples_to_split)
