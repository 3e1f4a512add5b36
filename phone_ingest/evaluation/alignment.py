"""Counts and aligns errors: the fewest edits, and of those the most correct words, as sclite prefers too."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from rapidfuzz.distance import Levenshtein

Tokens = Sequence[str]
Operation = Literal["correct", "substitution", "deletion", "insertion"]
UNLIKE = 100  # the cost of pairing two words that have no letter in common


class Counts(NamedTuple):
    correct: int
    substitutions: int
    deletions: int
    insertions: int

    @property
    def errors(self) -> int:
        return self.substitutions + self.deletions + self.insertions

    @property
    def length(self) -> int:
        """Of the reference."""
        return self.correct + self.substitutions + self.deletions


class Step(NamedTuple):
    """One column of an alignment, as places in its two sides."""

    operation: Operation
    reference: int | None
    hypothesis: int | None


def count(reference: Tokens, hypothesis: Tokens) -> Counts:
    """
    >>> count("il cane dorme".split(), "cane dorme qui".split())
    Counts(correct=2, substitutions=0, deletions=1, insertions=1)
    """
    # A substitution costs a little more, though all of them together cost less than one more edit.
    edit = len(reference) + 1
    errors, substitutions = divmod(Levenshtein.distance(reference, hypothesis, weights=(edit, edit, edit + 1)), edit)
    deletions = (errors - substitutions + len(reference) - len(hypothesis)) // 2
    correct = len(reference) - substitutions - deletions
    return Counts(correct, substitutions, deletions, errors - substitutions - deletions)


def align(reference: Tokens, hypothesis: Tokens) -> list[Step]:
    """With the same counts. Where that leaves a choice, it pairs the words that look most alike.

    >>> [step.operation for step in align(["la", "cassa"], ["casa"])]
    ['deletion', 'substitution']
    """
    import numpy as np  # counting alone starts quicker without it
    from rapidfuzz.process import cdist

    substitution = UNLIKE * (len(reference) + 1)
    edit = substitution * (len(reference) + 2)
    unlike = np.ceil(UNLIKE * cdist(reference, hypothesis, scorer=Levenshtein.normalized_distance)).astype(np.int64)
    pairing = np.where(unlike, edit + substitution + unlike, 0)
    inserted = edit * np.arange(len(hypothesis) + 1)
    costs = np.tile(inserted, (len(reference) + 1, 1))
    for row, above, paired in zip(costs[1:], costs, pairing, strict=False):
        row[:] = above + edit
        row[1:] = np.minimum(row[1:], above[:-1] + paired)
        row[:] = np.minimum.accumulate(row - inserted) + inserted

    steps, said, heard = [], len(reference), len(hypothesis)
    while said or heard:
        if said and heard and costs[said, heard] == costs[said - 1, heard - 1] + pairing[said - 1, heard - 1]:
            said, heard = said - 1, heard - 1
            steps.append(Step("substitution" if pairing[said, heard] else "correct", said, heard))
        elif said and costs[said, heard] == costs[said - 1, heard] + edit:
            steps.append(Step("deletion", said := said - 1, None))
        else:
            steps.append(Step("insertion", None, heard := heard - 1))
    return steps[::-1]
