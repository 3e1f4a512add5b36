"""Times `diarize` and `build` on the CPU and on CUDA, in one run on the same files, and prints a Markdown table.

Usage: python benchmarks/devices.py FOLDER

Times are whole commands on all cores, so give it tens of hours. Recordings with a same-stem .rttm are also scored.
"""

import os
import sys
import tempfile
from pathlib import Path

from diarization import CORES, error_rate, ours, rttm

from phone_ingest.audio.container import read_header
from phone_ingest.timeline import RATE


def seconds_of(path):
    with path.open("rb") as file:
        return read_header(file).expected_samples / RATE


def main(folder, work):
    lengths = {path: seconds_of(path) for path in sorted(folder.iterdir()) if path.suffix != ".rttm"}
    hours = sum(lengths.values()) / 3600
    ours(1, "diarize", min(lengths, key=lengths.get), "--out", work)  # fetches the models
    print(f"{len(lengths)} files, {hours:.1f} hours, {len(CORES)} cores\n")
    print("| work | device | seconds an hour | DER |\n| --- | --- | --- | --- |")
    for device in ("cuda", "cpu"):
        os.environ["PHONE_INGEST_DEVICE"] = device
        seconds = ours(len(CORES), "diarize", *lengths, "--out", work)
        errors = error_rate(lambda path: rttm(work / f"{path.stem}.rttm"), lengths)
        print(f"| `diarize` | {device} | {seconds / hours:.2f} | {errors} |", flush=True)
        seconds = ours(len(CORES), "build", folder, "--language", "any", "--store", work / device)
        print(f"| `build --language any` | {device} | {seconds / hours:.2f} | |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(scratch))
