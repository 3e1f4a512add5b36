"""How sure a result is. One speaker's errors go together, so speakers are what is drawn, and not utterances."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import product

import numpy as np
from numpy.typing import NDArray

from phone_ingest.evaluation.rates import Tally
from phone_ingest.records import Record

DRAWS = 2000
LEAST_SPEAKERS = 5  # an interval from fewer says nothing
SIGNIFICANT = 0.05

Interval = tuple[float, float]


class Difference(Record):
    """The first system's WER less the second's, in points."""

    first: str
    second: str
    points: float
    interval: Interval | None
    p: float
    significant: bool


def intervals(speakers: Sequence[Tally]) -> dict[str, Interval]:
    """95% bootstrap intervals of each rate."""
    if len(speakers) < LEAST_SPEAKERS:
        return {}
    drawn = [Tally(*sums).rates() for sums in (_draws(len(speakers)) @ np.array(speakers)).tolist()]
    values = {name: [rate for rates in drawn if (rate := rates[name]) is not None] for name in drawn[0]}
    return {name: _middle(rates) for name, rates in values.items() if rates}


def difference(first: str, second: str, ones: Sequence[Tally], others: Sequence[Tally]) -> Difference:
    """Both have the same speakers, in the same order.

    `p` is from swapping the systems within speakers: unlike a bootstrap's, it stays true when they are few.
    """
    gaps = np.array([one.counts.errors - other.counts.errors for one, other in zip(ones, others, strict=True)])
    words, draws = np.array([one.counts.length for one in ones]), _draws(len(ones))
    p = float(np.mean(abs(_swaps(len(gaps)) @ gaps) >= abs(gaps.sum())))
    return Difference(
        first=first,
        second=second,
        points=round(100 * gaps.sum() / max(1, words.sum()), 2),
        interval=_middle(100 * (draws @ gaps) / np.maximum(1, draws @ words)) if len(ones) >= LEAST_SPEAKERS else None,
        p=round(p, 4),
        significant=p < SIGNIFICANT,
    )


@lru_cache(1)
def _draws(speakers: int) -> NDArray[np.int64]:
    """How often each speaker is in each draw. They are the same for every system and every run."""
    return np.random.default_rng(0).multinomial(speakers, np.full(speakers, 1 / speakers), DRAWS)


def _swaps(speakers: int) -> NDArray[np.int64]:
    if 2**speakers <= DRAWS:
        return np.array(list(product((1, -1), repeat=speakers)))
    signs: NDArray[np.int64] = np.random.default_rng(0).choice((1, -1), (DRAWS, speakers))
    signs[0] = 1  # what was observed is one of the cases, so p is never zero
    return signs


def _middle(values: Sequence[float] | NDArray[np.float64]) -> Interval:
    low, high = np.percentile(values, (2.5, 97.5)).round(2).tolist()
    return low, high
