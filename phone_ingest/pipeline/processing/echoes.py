"""Finds audio that newly analysed recordings share with any in the store, or with each other."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import chain

import numpy as np

from phone_ingest.audio.fingerprint import Marks, find_shared
from phone_ingest.records import Analysis, Echo, digest
from phone_ingest.store.store import Store
from phone_ingest.timeline import Span, samples

NEAR, SAME_EDGE = samples(10), samples(0.15)
MOST_COPIES = 16


def find_echoes(store: Store, analyses: Sequence[Analysis]) -> list[Echo]:
    by_content = {analysis.content: analysis for analysis in analyses if analysis.marks}
    new = {content: np.array(analysis.marks, np.int64) for content, analysis in by_content.items()}
    older = ((content, marks) for content, marks in stored_marks(store) if content not in new)
    stretches: defaultdict[tuple[str, str], list[tuple[Span, int]]] = defaultdict(list)
    for ours, theirs, span, shift in find_shared(new, chain(new.items(), older)) if new else ():
        stretches[ours, theirs].append((span, shift))
        stretches[theirs, ours].append((Span(span.start + shift, span.end + shift), -shift))

    others = {content for content, _ in stretches} - by_content.keys()
    by_content |= {a.content: a for a in store.catalogue.analyses.read_as(Analysis, others, {"marks", "words"})}
    found = (_echo(by_content[ours], by_content[theirs], shared) for (ours, theirs), shared in stretches.items())
    return _thinned(store, [echo for echo in found if echo.clips], new.keys())


def _thinned(store: Store, echoes: Sequence[Echo], new: Collection[str]) -> list[Echo]:
    """A series' opening is in every episode, and echoes between all of them would grow as their square.

    A new clip that is in too many others gets an echo of itself, is never released, and needs no other.
    """
    older = store.catalogue.echoes.read({digest(e.analysis, e.analysis) for e in echoes if e.content not in new})
    counts, hackneyed = defaultdict[tuple[str, str], Counter[Span]](Counter), {e.analysis: set(e.clips) for e in older}
    for echo in (echo for echo in echoes if echo.content in new):
        counts[echo.analysis, echo.content].update(echo.clips)
    own = []
    for (id, content), count in counts.items():
        if clips := sorted(clip for clip, times in count.items() if times > MOST_COPIES):
            hackneyed[id] = set(clips)
            own.append(
                Echo(id=digest(id, id), analysis=id, other=id, content=content, other_content=content, clips=clips)
            )
    return own + [echo for echo in echoes if not hackneyed.get(echo.analysis, set()).issuperset(echo.clips)]


def _echo(ours: Analysis, theirs: Analysis, shared: Sequence[tuple[Span, int]]) -> Echo:
    clips, other = (np.array([clip[:2] for clip in analysis.clips]) for analysis in (ours, theirs))
    is_repeated = np.zeros(len(clips), bool)
    for span, shift in shared:
        overlap = np.minimum(clips[:, 1], span.end) - np.maximum(clips[:, 0], span.start)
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


def stored_marks(store: Store) -> Iterator[tuple[str, Marks]]:
    for batch in store.catalogue.analyses.batches(["content", "marks"]):
        marks = batch["marks"].combine_chunks()
        offsets, values = marks.offsets.to_numpy(), marks.values.to_numpy()
        for row, content in enumerate(batch["content"].to_pylist()):
            yield content, values[offsets[row] : offsets[row + 1]]
