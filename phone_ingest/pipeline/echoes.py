"""Finds audio that newly analysed recordings share with any in the store, or with each other."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from phone_ingest.audio.fingerprint import Marks, find_shared
from phone_ingest.records import Analysis, Echo, digest
from phone_ingest.store.store import Store
from phone_ingest.timeline import Span, samples

NEAR, SAME_EDGE = samples(10), samples(0.15)
MOST_TIES = 16  # for one clip
Stretches = list[tuple[Span, int]]
"""Of one recording, each with how much later it is in another."""


def find_echoes(store: Store, analyses: Sequence[Analysis]) -> list[Echo]:
    by_content = {analysis.content: analysis for analysis in analyses if analysis.marks}
    new = {content: np.array(analysis.marks, np.int64) for content, analysis in by_content.items()}
    older = ((content, marks) for content, marks in stored_marks(store) if content not in new)
    found = defaultdict[str, defaultdict[str, Stretches]](lambda: defaultdict(list))
    for ours, theirs, span, shift in find_shared(new, chain(new.items(), older)) if new else ():
        found[ours][theirs].append((span, shift))

    stretches = defaultdict[tuple[str, str], Stretches](list)
    arrivals = _arrivals(store) if found else {}
    for ours, shared in found.items():
        for theirs in _enough_of(by_content[ours], shared, arrivals):
            stretches[ours, theirs] += shared[theirs]
            stretches[theirs, ours] += [(Span(start + by, end + by), -by) for (start, end), by in shared[theirs]]
    others = {content for content, _ in stretches} - by_content.keys()
    by_content |= {a.content: a for a in store.catalogue.analyses.read_as(Analysis, others, {"marks", "words"})}
    echoes = (_echo(by_content[ours], by_content[theirs], shared) for (ours, theirs), shared in stretches.items())
    return [echo for echo in echoes if echo.clips]


def _arrivals(store: Store) -> dict[str, int]:
    recordings = store.catalogue.recordings.arrow(["content", "added_at", "origin"])
    latest_first = recordings.sort_by([("added_at", "descending"), ("origin", "descending")])["content"].to_pylist()
    return {content: -place for place, content in enumerate(latest_first)}


def _enough_of(ours: Analysis, shared: Mapping[str, Stretches], arrivals: Mapping[str, int]) -> Iterator[str]:
    """A series' opening is in every episode. Each is tied to the first few and the last few, and not to all."""
    by_age, clips = sorted(shared, key=lambda other: arrivals.get(other, 0)), _clips(ours)
    ties = np.zeros(len(clips), int)
    for other in dict.fromkeys(chain(*zip(by_age, reversed(by_age), strict=True))):
        is_touched = np.any([_overlap(clips, span) > 0 for span, _ in shared[other]], axis=0)
        if (ties[is_touched] < MOST_TIES).any():
            ties += is_touched
            yield other


def _echo(ours: Analysis, theirs: Analysis, shared: Stretches) -> Echo:
    clips, other = _clips(ours), _clips(theirs)
    is_repeated = np.zeros(len(clips), bool)
    for span, shift in shared:
        overlap = _overlap(clips, span)
        is_repeated |= 2 * overlap > clips[:, 1] - clips[:, 0]
        # Marks thin out at the ends of a stretch. There a clip is a copy if the other has one just like it.
        for index in np.flatnonzero(~is_repeated & (overlap > -NEAR)):
            is_repeated[index] = abs(other - shift - clips[index]).max(1).min() <= SAME_EDGE
    return Echo(
        id=digest(ours.id, theirs.id),
        analysis=ours.id,
        other=theirs.id,
        content=ours.content,
        other_content=theirs.content,
        clips=clips[is_repeated].tolist(),
    )


def _clips(analysis: Analysis) -> NDArray[np.int64]:
    return np.array([clip[:2] for clip in analysis.clips])


def _overlap(clips: NDArray[np.int64], span: Span) -> NDArray[np.int64]:
    return np.asarray(np.minimum(clips[:, 1], span.end) - np.maximum(clips[:, 0], span.start))


def stored_marks(store: Store) -> Iterator[tuple[str, Marks]]:
    for batch in store.catalogue.analyses.batches(["content", "marks"]):
        marks = batch["marks"].combine_chunks()
        offsets, values = marks.offsets.to_numpy(), marks.values.to_numpy()
        for row, content in enumerate(batch["content"].to_pylist()):
            yield content, values[offsets[row] : offsets[row + 1]]
