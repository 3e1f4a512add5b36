from collections import Counter
from itertools import pairwise
from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st

from phone_ingest.release.drawing import Part, draw
from phone_ingest.release.packing import spread
from phone_ingest.settings import SplitSettings
from phone_ingest.timeline import Span, samples

CLIP, HOUR = samples(20), samples(3600)


def part(number, speaker, work, clips, **traits):
    spans, length = [Span(n * CLIP, (n + 1) * CLIP) for n in range(clips)], clips * CLIP
    return Part(
        str(number),
        frozenset({f"work {work}"}),
        str(speaker),
        length,
        length,
        spans,
        (("pool", "open"), *traits.items()),
    )


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(0, 40), st.integers(1, 60)), min_size=10, max_size=60))
def test_dev_and_test_share_nothing_and_leave_train_at_least_half(drawn):
    parts = [part(number, *values) for number, values in enumerate(drawn)]
    held, total = draw(parts, SplitSettings(least_hours=0, least_speakers=5)), sum(p.length for p in parts)
    dev, test = ([parts[int(one.content)] for one in held if one.split == split] for split in ("dev", "test"))
    names = [{p.speaker for p in side} | {tie for p in side for tie in p.ties} for side in (dev, test)]
    assert names[0].isdisjoint(names[1])
    assert 2 * sum(p.length for p in parts if {p.speaker, *p.ties}.isdisjoint(names[0] | names[1])) >= total
    assert all(sum(len(one.clips) for one in held if one.split == s) * CLIP <= total / 5 for s in ("dev", "test"))


def test_a_large_corpus_gives_twenty_hours_with_a_cap_for_each_speaker_and_rare_kinds_first():
    parts = [part(n, n, n, 360, style="read" if n % 10 else "dialogue") for n in range(500)]
    test = [one for one in draw(parts, SplitSettings()) if one.split == "test"]
    assert sum(len(one.clips) for one in test) * CLIP == 20 * HOUR
    assert max(len(one.clips) for one in test) * CLIP == HOUR // 2
    assert sum(int(one.content) % 10 == 0 for one in test) == len(test) // 2


@given(st.lists(st.sampled_from("abcd"), min_size=1, max_size=40))
def test_neighbours_in_a_shard_are_of_different_recordings_wherever_they_can_be(recordings):
    pieces = [SimpleNamespace(sample=SimpleNamespace(recording_id=id)) for id in recordings]
    placed = [piece.sample.recording_id for piece in spread(pieces)]
    assert Counter(placed) == Counter(recordings)
    unavoidable = max(0, 2 * max(Counter(recordings).values()) - len(recordings) - 1)
    assert sum(one == other for one, other in pairwise(placed)) == unavoidable
