"""Which samples an hour budget takes. Each is a prefix of one order, so a larger one holds all of a smaller."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from phone_ingest.timeline import samples


def speakers_in_turn(rows: pa.Table) -> pa.Table:
    """Whoever has spoken least goes next. Keys are keyed hashes, so their order is random and always the same."""
    by_key = pc.sort_indices(rows["key"])
    voices = pc.coalesce(rows["speaker_id"], rows["recording_id"]).take(by_key).to_pylist()
    spoken, spoken_before = Counter[str | None](), []
    for voice, length in zip(voices, rows["num_samples"].take(by_key).to_pylist(), strict=True):
        spoken_before.append(spoken[voice])
        spoken[voice] += length
    return rows.take(by_key.take(np.argsort(spoken_before, kind="stable")))


def cleanest_first(rows: pa.Table) -> pa.Table:
    return rows.sort_by([("snr_db", "descending"), ("key", "ascending")])


def first_hours(rows: pa.Table, hours: float) -> pa.Table:
    """Never more than that."""
    return rows.slice(0, np.count_nonzero(rows["num_samples"].to_numpy().cumsum() <= samples(hours * 3600)))
