"""Finds audio that newly analysed recordings share with any in the store, or with each other."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np

from phone_ingest.audio.fingerprint import Marks, find_shared
from phone_ingest.records import Analysis, Echo, digest
from phone_ingest.store.store import Store
from phone_ingest.timeline import Span, samples

NEAR, SAME_EDGE = samples(10), samples(0.15)


def find_echoes(store: Store, analyses: Sequence[Analysis]) -> list[Echo]:
    by_content = {analysis.content: analysis for analysis in analyses if analysis.marks}
    new = {content: np.array(analysis.marks, np.int64) for content, analysis in by_content.items()}
    older = ((content, marks) for content, marks in stored_marks(store) if content not in new)
    stretches: defaultdict[tuple[str, str], list[tuple[Span, int]]] = defaultdict(list)
    for ours, theirs, span, shift in find_shared(new, chain(new.items(), older)) if new else ():
        stretches[ours, theirs].append((span, shift))
        stretches[theirs, ours].append((Span(span.start + shift, span.end + shift), -shift))

    others = store.catalogue.analyses.read({content for content, _ in stretches} - by_content.keys())
    by_content |= {analysis.content: analysis for analysis in others}
    echoes = []
    for (content, other), shared in stretches.items():
        ids = by_content[content].id, by_content[other].id
        if repeated := _repeated(by_content[content], by_content[other], shared):
            echoes.append(
                Echo(
                    id=digest(*ids), analysis=ids[0], other=ids[1], content=content, other_content=other, clips=repeated
                )
            )
    return echoes


def _repeated(ours: Analysis, theirs: Analysis, shared: Sequence[tuple[Span, int]]) -> tuple[Span, ...]:
    clips, other = (np.array([clip[:2] for clip in analysis.clips]) for analysis in (ours, theirs))
    is_repeated = np.zeros(len(clips), bool)
    for span, shift in shared:
        overlap = np.minimum(clips[:, 1], span.end) - np.maximum(clips[:, 0], span.start)
        is_repeated |= 2 * overlap > clips[:, 1] - clips[:, 0]
        # Marks thin out at the ends of a stretch. There a clip is a copy if the other has one just like it.
        for index in np.flatnonzero(~is_repeated & (overlap > -NEAR)):
            is_repeated[index] = abs(other - shift - clips[index]).max(1).min() <= SAME_EDGE
    return tuple(Span(*clip) for clip in clips[is_repeated].tolist())


def stored_marks(store: Store) -> Iterator[tuple[str, Marks]]:
    for batch in store.catalogue.analyses.batches(["content", "marks"]):
        marks = batch["marks"].combine_chunks()
        offsets, values = marks.offsets.to_numpy(), marks.values.to_numpy()
        for row, content in enumerate(batch["content"].to_pylist()):
            yield content, values[offsets[row] : offsets[row + 1]]
