"""Chooses dev and test: speaker by speaker, whoever adds the most that is lacking for the least that train loses."""

import heapq
import math
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from phone_ingest.records import Held, Split
from phone_ingest.settings import SplitSettings
from phone_ingest.timeline import Span, samples

MOST_SPEAKERS = 60  # among whom a split is shared out, to find the cap for one
CAP = 1.5  # of an even share
SLACK = 1.25  # a split may cost train this much more than its share
WASTE = 0.05  # an hour that is in no split, against one that is held out
LEAST_OF_A_SPEAKER = samples(60)  # less gives a voiceprint too poor to keep them out of train by


@dataclass(frozen=True, eq=False)
class Part:
    """One speaker's speech in one recording. Lengths are in samples."""

    content: str
    ties: frozenset[str]
    """Its work, or else its recording, and whoever its speaker may be. Parts with a tie cannot be in two splits."""
    speaker: str
    length: int
    transcribed: int = 0
    clips: Sequence[Span] = ()
    """Those fit for dev and test."""
    traits: tuple[tuple[str, str], ...] = ()
    """Those that are known, such as ("sex", "female")."""

    @cached_property
    def running_lengths(self) -> list[int]:
        return list(accumulate(clip.length for clip in self.clips))


class _Offer(NamedTuple):
    worth: float
    speaker: str
    taken: list[tuple[Part, Sequence[Span], int]]
    gained: Counter[tuple[str, str]]
    claimed: set[Part]


@dataclass
class _Hand:
    """One split, as far as it is drawn."""

    split: Split
    waiting: list[tuple[float, str]]
    clips: defaultdict[str, list[Span]] = field(default_factory=lambda: defaultdict(list))
    traits: Counter[tuple[str, str]] = field(default_factory=Counter)
    claimed: set[Part] = field(default_factory=set)
    """All that shares a speaker or a tie with it."""
    tally: Counter[str] = field(default_factory=Counter)


def draw(parts: Sequence[Part], settings: SplitSettings) -> list[Held]:
    """Nothing, where there is too little for both."""
    speakers = sorted({part.speaker for part in parts if part.clips})
    transcribed = sum(part.transcribed for part in parts)
    if transcribed < samples(settings.least_hours * 3600) or len(speakers) < settings.least_speakers:
        return []
    table = _Table(parts, settings, len(speakers))
    hands = playing = [_Hand(split, [(-math.inf, speaker) for speaker in speakers]) for split in ("test", "dev")]
    while playing:
        playing = [hand for hand in playing if table.deal(hand)]
    held = [Held(content=c, split=hand.split, clips=tuple(sorted(s))) for hand in hands for c, s in hand.clips.items()]
    return held if all(hand.clips for hand in hands) else []


class _Table:
    def __init__(self, parts: Sequence[Part], settings: SplitSettings, speakers: int) -> None:
        self._by_speaker, self._by_tie = defaultdict[str, list[Part]](list), defaultdict[str, list[Part]](list)
        for part in parts:
            self._by_speaker[part.speaker].append(part)
            for tie in part.ties:
                self._by_tie[tie].append(part)
        whole = _lengths(parts)
        self._allowed = {name: length * settings.share * SLACK for name, length in whole.items()}
        self._target = min(whole["transcribed"] * settings.share, samples(settings.most_hours * 3600))
        self._cap = CAP * self._target / max(CAP, min(MOST_SPEAKERS, speakers * settings.share))
        self._tied_lengths = {tie: _lengths(some)["all"] for tie, some in self._by_tie.items()}
        self._dealt: set[str] = set()
        self._owners: dict[str, Split] = {}

    def deal(self, hand: _Hand) -> bool:
        """Its best speaker, if it has room for any. Worth mostly falls as a hand fills, so few are weighed again."""
        while hand.waiting:
            _, speaker = heapq.heappop(hand.waiting)
            if speaker in self._dealt or not (offer := self._offer(hand, speaker)):
                continue
            if hand.waiting and (-offer.worth, speaker) > hand.waiting[0]:
                heapq.heappush(hand.waiting, (-offer.worth, speaker))
                continue
            self._dealt.add(speaker)
            for part, clips, length in offer.taken:
                self._owners |= dict.fromkeys(part.ties, hand.split)
                hand.clips[part.content] += clips
                hand.tally["held"] += length
            hand.traits.update(offer.gained)
            hand.tally.update(_lengths(offer.claimed))
            hand.claimed |= offer.claimed
            return True
        return False

    def _offer(self, hand: _Hand, speaker: str) -> _Offer | None:
        taken, gained = list(self._takings(hand, speaker)), Counter[tuple[str, str]]()
        for part, _, length in taken:
            gained.update(dict.fromkeys(part.traits, length))
        length = sum(length for *_, length in taken)
        if not length or length < min(LEAST_OF_A_SPEAKER, self._cap / 8):
            return None
        ties = {tie for part, *_ in taken for tie in part.ties}
        claimed = set(self._by_speaker[speaker]).union(*(self._by_tie[tie] for tie in ties)) - hand.claimed
        cost = _lengths(claimed)
        if any(hand.tally[name] + cost[name] > most for name, most in self._allowed.items()):
            return None
        # An hour of a kind is worth less for each that the hand already has.
        novelty = sum(math.log1p(count / (self._cap + hand.traits[trait])) for trait, count in gained.items())
        price = self._cap / 4 + length + WASTE * max(0, cost["all"] - length)
        return _Offer(novelty / price, speaker, taken, gained, claimed)

    def _takings(self, hand: _Hand, speaker: str) -> Iterator[tuple[Part, Sequence[Span], int]]:
        """First from the recordings that would cost train least."""
        fit = (part for part in self._by_speaker[speaker] if part.clips)
        parts = [part for part in fit if all(self._owners.get(tie, hand.split) == hand.split for tie in part.ties)]
        parts.sort(key=lambda p: (sum(self._tied_lengths[tie] for tie in p.ties if tie not in self._owners), p.content))
        room = min(self._cap, self._target - hand.tally["held"])
        for part in parts:
            if count := bisect_right(part.running_lengths, room):
                yield part, part.clips[:count], part.running_lengths[count - 1]
            if (room := room - part.running_lengths[-1]) < 0:
                return


def _lengths(parts: Sequence[Part] | set[Part]) -> dict[str, int]:
    return {"all": sum(part.length for part in parts), "transcribed": sum(part.transcribed for part in parts)}
