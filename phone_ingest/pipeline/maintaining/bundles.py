"""Gets a recording's clips back without any model: from its bundle, or cut again from its original."""

import os
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from typing import NamedTuple

from phone_ingest.audio.decode import decode, decode_channel
from phone_ingest.audio.pcm import to_flac
from phone_ingest.errors import Unusable
from phone_ingest.privacy.treatment import Treatment
from phone_ingest.records import Analysis, Brief, Clip, Protection
from phone_ingest.release.shelf import Damaged, check_content
from phone_ingest.store import layout
from phone_ingest.store.objects import Missing, Objects, sha256_of
from phone_ingest.store.store import Store
from phone_ingest.timeline import Span


class Wanted(NamedTuple):
    """All that decides a clip's audio, given the original and the store's secret."""

    span: Span
    protection: Protection
    disguised: bool


def wanted_for(analysis: Analysis, clip: Clip) -> Wanted:
    return Wanted(Span(clip.start, clip.end), analysis.recipe.brief.protection, analysis.recipe.brief.disguise)


def flacs_of(store: Store, analysis: Analysis, wanted: Sequence[Wanted], is_silenced: bool) -> Iterator[bytes]:
    """An older release may hold clips that today's analysis does not have."""
    clips = {wanted_for(analysis, clip): clip for clip in analysis.clips}
    if analysis.bundle and clips.keys() >= set(wanted):
        with suppress(Missing, Damaged), store.objects.open(analysis.bundle) as bundle:
            check_content(analysis.bundle, bundle)
            yield from (os.pread(bundle.fileno(), clips[one].size, clips[one].offset) for one in wanted)
            return
    yield from cut_again(store, analysis, wanted, is_silenced)


def cut_again(store: Store, analysis: Analysis, wanted: Iterable[Wanted], is_silenced: bool) -> Iterator[bytes]:
    """Raises `Missing` or `Damaged`. An original that a takedown has silenced in part has no checksum to meet."""
    key, seed = layout.original(analysis.content), store.pseudonym("draws", analysis.content)
    with store.objects.open(key) as file, ExitStack() as scratch:
        if not is_silenced:
            check_content(key, file)
        try:
            mix = scratch.enter_context(decode(file))
            channels = [scratch.enter_context(decode_channel(file, n)) for n in range(2 * analysis.voices_are_channels)]
        except Unusable as error:
            raise Damaged(f"{key} cannot be decoded: {error}") from error
        # Audio that had shifted could bring in words that were never searched for personal data.
        if mix.num_samples != analysis.num_samples or not (is_silenced or mix.sha256() == analysis.audio):
            raise Damaged(f"{key} no longer decodes to the samples that were analysed")
        for span, protection, disguised in wanted:
            pcm = channels[_voice_in(analysis, span)] if channels else mix
            treatment = Treatment(Brief(protection=protection, disguise=disguised), seed)
            yield to_flac(treatment.apply(pcm.read(span), span.start))


def write_bundle(objects: Objects, content: str, flacs: Iterable[tuple[Clip, bytes]]) -> tuple[str, list[Clip]]:
    """Returns its key, and the clips with their places in it."""
    with tempfile.TemporaryFile() as file:
        placed = [clip._replace(offset=file.tell(), size=file.write(flac)) for clip, flac in flacs]
        objects.write(key := layout.bundle(content, sha256_of(file)), file)
    return key, placed


def _voice_in(analysis: Analysis, span: Span) -> int:
    return max(analysis.clips, key=lambda clip: min(clip.end, span.end) - max(clip.start, span.start)).voice
