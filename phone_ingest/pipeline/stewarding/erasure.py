"""Erases from `private/` what recorded takedowns name. Any step may be killed, and done again."""

import logging
import os
import tempfile
from bisect import bisect_left
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress

from phone_ingest.audio.fingerprint import sample_of
from phone_ingest.audio.probing import prober
from phone_ingest.audio.silencing import write_silenced
from phone_ingest.errors import Unusable
from phone_ingest.pipeline.finding.indexing import index_without
from phone_ingest.pipeline.judging.ledger import Ledger
from phone_ingest.pipeline.judging.tombstones import Tombstones
from phone_ingest.pipeline.maintaining.bundles import write_bundle
from phone_ingest.records import (
    Analysis,
    Clip,
    Dropped,
    Outcome,
    Reason,
    Receipt,
    Recording,
    Stretch,
    Turn,
    digest,
    losses_of,
    now,
)
from phone_ingest.release.shelf import Damaged, check_content
from phone_ingest.speech.clustering import Prints
from phone_ingest.store import layout
from phone_ingest.store.objects import ConfirmLock, Missing
from phone_ingest.store.store import Store
from phone_ingest.timeline import Span, outside, overlaps

log = logging.getLogger(__name__)


def erase_what_is_due(store: Store, confirm_lock: ConfirmLock) -> bool:
    """Whether anything was. The caller holds the lock, and has already revised the releases."""
    tombstones, catalogue = Tombstones(store), store.catalogue
    if not (due := [receipt for receipt in tombstones.receipts if not receipt.finished_at]):
        return False
    cut = {cut.content for receipt in due for cut in receipt.cuts}
    whole = {content for content in cut if tombstones.banning("content", content)}
    recordings = catalogue.recordings.read()
    leaving = [recording for recording in recordings if tombstones.against(recording)]

    # Rows go last, since they are how a second try finds the objects.
    confirm_lock()
    places = (layout.original, layout.voiceprints, layout.results)
    texts = _texts_of(store, cut, recordings)
    _note_texts(store, due[0], texts)
    _erase(store, [layout.original(content) for content in texts])
    _erase(store, [place(content) for content in whole for place in places])
    for content in cut - whole:
        _silence_original(store, content, tombstones.erased(content), [r for r in recordings if r.content == content])
        _cut_out(store, content, tombstones.erased(content))
    catalogue.recordings.put([tombstones.without_erased_people(r) for r in recordings if r.content in cut - whole])
    catalogue.decisions.delete(list(_decisions_about(store, tombstones, recordings)))
    catalogue.index.delete(whole)
    catalogue.screenings.delete(whole)
    catalogue.analyses.delete(whole)
    catalogue.recordings.delete([recording.id for recording in leaving])
    catalogue.voices.delete(cut)
    Ledger.kept(store)
    catalogue.forget_history()
    store.objects.forget_versions(f"{layout.DRAFTS}/")

    confirm_lock()
    finished = catalogue.takedowns.read([receipt.id for receipt in due])
    catalogue.takedowns.put([takedown.model_copy(update={"finished_at": now()}) for takedown in finished])
    return True


def _erase(store: Store, prefixes: Sequence[str], keeping: Collection[str | None] = ()) -> None:
    """A prefix is a key, or a folder that ends in a slash."""
    keys = [key for prefix in prefixes for key in (store.objects.keys(prefix[:-1]) if prefix[-1] == "/" else [prefix])]
    store.objects.delete(key for key in keys if key not in keeping)
    for prefix in prefixes:
        store.objects.forget_versions(prefix)


def _texts_of(store: Store, contents: Collection[str], recordings: Sequence[Recording]) -> set[str]:
    """Their transcripts, past and present, but for a book's or one that another recording has too."""
    texts = {text for r in recordings if r.content in contents for text in r.texts_ever}
    texts |= {t.content for o in store.catalogue.analyses.read_as(Outcome, contents) for t in o.recipe.brief.texts}
    needed = {text.content for r in recordings if r.content not in contents for text in r.texts}
    return texts - needed - {work.text.content for work in store.catalogue.works.read() if work.text}


def _note_texts(store: Store, receipt: Receipt, texts: Collection[str]) -> None:
    (takedown,) = store.catalogue.takedowns.read([receipt.id])
    if news := set(map(layout.beginning, texts)).difference(takedown.texts_begin):
        store.catalogue.takedowns.put(
            [takedown.model_copy(update={"texts_begin": (*takedown.texts_begin, *sorted(news))})]
        )


def _decisions_about(store: Store, tombstones: Tombstones, recordings: Sequence[Recording]) -> Iterator[str]:
    """Those on a recording that leaves, and those that name a person who does."""
    leaving = {name for r in recordings if tombstones.against(r) for name in (r.id, r.origin)}
    leaving -= {r.origin for r in recordings if not tombstones.against(r)}
    sources = {recording.id: recording.source for recording in recordings}
    for decision in store.catalogue.decisions.read():
        is_of_person = decision.person and tombstones.banning(
            "speaker", sources.get(decision.subject, ""), decision.person
        )
        if is_of_person or decision.subject in leaving:
            yield decision.id


def _cut_out(store: Store, content: str, erased: Sequence[Span]) -> None:
    analysis = next(iter(store.catalogue.analyses.read([content])), None)
    if analysis and analysis.num_samples:
        analysis = _without(store, analysis, erased)
        _keep_voiceprints(store, content, {clip.voice for clip in analysis.clips})
        store.catalogue.analyses.put([analysis])
        index_without(store, analysis, erased)
    else:
        _erase(store, [layout.voiceprints(content), layout.wording(content)])
        store.catalogue.index.delete([content])
    _erase(store, [layout.results(content)], keeping=(layout.wording(content), analysis.bundle if analysis else None))


def _silence_original(store: Store, content: str, erased: Sequence[Span], copies: Sequence[Recording]) -> None:
    """The rest of it can still be cut anew, unless it cannot be decoded."""
    key, is_stereo = layout.original(content), any(copy.description.has_speaker_channels for copy in copies)
    was_decoded = any(outcome.audio for outcome in store.catalogue.analyses.read_as(Outcome, [content]))
    with suppress(Missing), store.objects.open(key) as original, tempfile.TemporaryFile() as silenced:
        try:
            if not was_decoded:  # a decoder that hangs must not hold the takedown up for ever
                prober.marks(original, max((copy.expected_samples for copy in copies), default=0))
            write_silenced(original, erased, is_stereo, silenced)
        except Unusable as error:
            log.warning("All of %s is erased, since part of it cannot be silenced: %s", key, error)
            store.objects.delete([key])
        else:
            store.objects.write(key, silenced)
    store.objects.forget_versions(key)


def _without(store: Store, analysis: Analysis, erased: Sequence[Span]) -> Analysis:
    staying = [clip for clip in analysis.clips if not overlaps(erased, clip.start, clip.end)]
    lost = [Dropped(c.start, c.end, Reason.TAKEN_DOWN) for c in analysis.clips if overlaps(erased, c.start, c.end)]
    dropped = sorted([*analysis.dropped, *lost])
    bundle, clips = _rebundled(store, analysis, staying) if lost else (analysis.bundle, staying)
    return analysis.model_copy(
        update={
            "bundle": bundle,
            "clips": tuple(clips),
            "dropped": tuple(dropped),
            "losses": losses_of(dropped),
            "turns": tuple(
                Turn(*part, t.voice) for t in analysis.turns for part in outside(erased, Span(t.start, t.end))
            ),
            "stretches": tuple(_stretches_without(analysis, erased)),
            "marks": tuple(mark for mark in analysis.marks if not overlaps(erased, at := sample_of(mark), at + 1)),
        }
    )


def _rebundled(store: Store, analysis: Analysis, clips: Sequence[Clip]) -> tuple[str, list[Clip]]:
    """If the bundle is lost or damaged, so is the new one. `verify --repair` cuts it from the silenced original."""
    with suppress(Missing, Damaged), store.objects.open(key := analysis.bundle or "") as old:
        check_content(key, old)  # or the damage would get a fresh, valid checksum
        flacs = ((clip, os.pread(old.fileno(), clip.size, clip.offset)) for clip in clips)
        return write_bundle(store.objects, analysis.content, flacs)
    return layout.bundle(analysis.content, f"lost-{digest(key)}"), list(clips)


def _stretches_without(analysis: Analysis, erased: Sequence[Span]) -> Iterator[Stretch]:
    """What was written for a stretch, and found in it, may quote any other. Its own clip's text does not."""
    gone = {stretch for stretch in analysis.stretches if overlaps(erased, stretch.start, stretch.end)}
    quoted, starts = {finding for stretch in gone for finding in stretch.findings}, [c.start for c in analysis.clips]
    for stretch in (stretch for stretch in analysis.stretches if stretch not in gone):
        clip = analysis.clips[bisect_left(starts, stretch.end) - 1] if starts else None
        is_own = clip and clip.start < stretch.end and stretch.start < clip.end
        yield stretch._replace(
            written=clip.passage.text if clip and is_own and clip.passage else "",
            findings=tuple(finding._replace(text="") if finding in quoted else finding for finding in stretch.findings),
        )


def _keep_voiceprints(store: Store, content: str, voices: set[int]) -> None:
    key = layout.voiceprints(content)
    with suppress(Missing):
        store.objects.write(key, Prints.from_bytes(store.objects.read(key)).only(voices).to_bytes())
    store.objects.forget_versions(key)
