import random
from collections import Counter

import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st

from phone_ingest.exports.budget import first_hours, speakers_in_turn

HOUR, LONGEST = 3600 * 16_000, 30 * 16_000
SCHEMA = pa.schema({"key": "string", "speaker_id": "string", "recording_id": "string", "num_samples": "int64"})
clips = st.tuples(st.sampled_from([*"aaaabbc", None]), st.sampled_from(["x", None]), st.integers(16_000, LONGEST))


def taken(rows, hours):
    return first_hours(speakers_in_turn(pa.Table.from_pylist(rows, SCHEMA)), hours).to_pylist()


def spoken(rows):
    lengths = Counter()
    for row in rows:
        lengths[row["speaker_id"] or row["recording_id"]] += row["num_samples"]
    return lengths


@settings(max_examples=100)
@given(st.lists(clips, min_size=1, max_size=60), st.floats(0, 0.1), st.floats(0, 0.1), st.integers(0, 99))
def test_budgets_are_nested_filled_fair_and_independent_of_the_order_of_rows(drawn, hours, more, seed):
    draws = random.Random(seed)
    rows = [dict(zip(SCHEMA.names, (draws.randbytes(12).hex(), *clip), strict=True)) for clip in drawn]
    small, large = taken(rows, hours), taken(draws.sample(rows, len(rows)), hours + more)

    assert small == large[: len(small)]
    shares, available = spoken(small), spoken(rows)
    assert shares.total() <= hours * HOUR + 1
    assert len(small) == len(rows) or shares.total() > hours * HOUR - LONGEST - 1
    with_more_to_say = [voice for voice in available if shares[voice] < available[voice]]
    assert all(shares[voice] >= max(shares.values(), default=0) - LONGEST for voice in with_more_to_say)
