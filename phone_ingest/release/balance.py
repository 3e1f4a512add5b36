"""What dev and test are balanced by, and how well they are."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from phone_ingest.timeline import RATE

UNKNOWN = "unknown"
FACETS = {"style": "Style", "sex": "Sex", "region": "Region", "age_band": "Age", "snr_db": "SNR, estimated"}
COLUMNS = ["num_samples", "speaker_id", *FACETS]
SNR_STEP, SNR_TOP = 10, 50  # dB


def snr_band(snr_db: float) -> str:
    """
    >>> snr_band(19.9), snr_band(73)
    ('10 to 20 dB', '50 dB or more')
    """
    least = int(max(0, snr_db) // SNR_STEP * SNR_STEP)
    return f"{least} to {least + SNR_STEP} dB" if least < SNR_TOP else f"{SNR_TOP} dB or more"


class Balance:
    """Of these rows of a release, by their length."""

    def __init__(self, rows: Iterable[Mapping[str, Any]]) -> None:
        self.speakers = Counter[str]()
        self._counts = {column: Counter[str]() for column in FACETS}
        for row in rows:
            self.speakers[row["speaker_id"]] += row["num_samples"]
            for column, counts in self._counts.items():
                counts[snr_band(row[column]) if column == "snr_db" else row[column] or UNKNOWN] += row["num_samples"]

    @property
    def hours(self) -> float:
        return self.speakers.total() / RATE / 3600

    @property
    def largest_speaker(self) -> float:
        return max(self.speakers.values()) / self.speakers.total()

    @property
    def shares(self) -> dict[str, dict[str, float]]:
        return {
            FACETS[column]: {value: count / counts.total() for value, count in sorted(counts.items())}
            for column, counts in self._counts.items()
        }
