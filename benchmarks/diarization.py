"""Times `diarize` and `build` beside Senko, in one run on the same files, and prints a Markdown table.

Usage: python benchmarks/diarization.py [FOLDER]

Recordings with a same-stem .rttm are also scored. Without a folder, it makes an hour of synthetic talk.
Our times are whole commands, with start-up and decoding; Senko's leave out both.
"""

import os
import random
import subprocess
import sys
import tempfile
import time
import warnings
from contextlib import contextmanager
from pathlib import Path

import soxr
from pyannote.core import Annotation, Segment, Timeline
from pyannote.database.util import load_rttm
from pyannote.metrics.diarization import DiarizationErrorRate

sys.path.insert(0, str(Path(__file__).parents[1]))
from phone_ingest.timeline import RATE, Span
from tests.material import decoded, encoded, talk

CORES = sorted(os.sched_getaffinity(0))


@contextmanager
def on_cores(count):
    os.sched_setaffinity(0, CORES[:count])
    yield
    os.sched_setaffinity(0, CORES)


def synthetic_hour(folder):
    folder.mkdir()
    for seed in range(6):
        script = random.Random(seed).choices(["sara", "nicola", "emma", "michael"][: 1 + seed % 4], k=135)
        audio = soxr.resample(talk(script).audio, RATE, 44_100)
        (folder / f"{seed}.mp3").write_bytes(encoded(audio, 44_100, "mp3", "libmp3lame"))
    return folder


def ours(cores, *arguments):
    with on_cores(cores):
        began = time.perf_counter()
        subprocess.run([Path(sys.executable).with_name("phone-ingest"), *arguments], check=True, capture_output=True)
        return time.perf_counter() - began


def senko_on_one_core(files):
    """Its seconds, and for each file the length and the turns."""
    with on_cores(1):
        import senko
        import torch

        diarizer, spent, found = senko.Diarizer(device="cpu", quiet=True), 0.0, {}
        torch.set_num_threads(1)
        for path in files:
            with decoded(path) as pcm:
                audio = pcm.read(Span(0, pcm.num_samples)).astype("f4") / 2**15
            began = time.perf_counter()
            result = diarizer.diarize_samples(audio) or {"raw_segments": []}
            spent += time.perf_counter() - began
            turns = Annotation()
            for track, turn in enumerate(result["raw_segments"]):
                turns[Segment(turn["start"], turn["end"]), track] = turn["speaker"]
            found[path] = len(audio) / RATE, turns
    return spent, found


def rttm(path):
    return next(iter(load_rttm(path).values()), Annotation())


def error_rate(turns_of, lengths):
    metric = DiarizationErrorRate(collar=0.5)
    scored = [path for path in lengths if path.with_suffix(".rttm").exists()]
    for path in scored:
        metric(rttm(path.with_suffix(".rttm")), turns_of(path), uem=Timeline([Segment(0, lengths[path])]))
    return f"{abs(metric):.1%}" if scored else ""


def main(work):
    folder = Path(sys.argv[1]) if sys.argv[1:] else synthetic_hour(work / "in")
    files = sorted(path for path in folder.iterdir() if path.suffix != ".rttm")
    ours(1, "build", files[0], "--store", work / "warm")  # fetches the models

    their_seconds, theirs = senko_on_one_core(files)
    lengths = {path: length for path, (length, _) in theirs.items()}
    rows = [("Senko", 1, their_seconds, error_rate(lambda path: theirs[path][1], lengths))]
    for cores in sorted({1, len(CORES)}):
        seconds = ours(cores, "diarize", *files, "--out", work / "rttm")
        rows.append(("`diarize`", cores, seconds, error_rate(lambda p: rttm(work / f"rttm/{p.stem}.rttm"), lengths)))
        for language in ("any", "it"):
            seconds = ours(cores, "build", folder, "--language", language, "--store", work / f"{language}-{cores}")
            rows.append((f"`build --language {language}`", cores, seconds, ""))

    hours = sum(lengths.values()) / 3600
    print(f"{len(files)} files, {hours:.2f} hours\n")
    print("| work | cores | seconds an hour | times Senko's speed | DER |\n| --- | --- | --- | --- | --- |")
    for name, cores, seconds, errors in rows:
        print(f"| {name} | {cores} | {seconds / hours:.1f} | {their_seconds / seconds:.1f} | {errors} |")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
