"""Times whole commands on a GPU, with all cores, on talk that it makes from a few sentences. Prints Markdown.

Usage: python benchmarks/devices.py SENTENCES [--scored FOLDER] [--hours 48] [--device cuda]

SENTENCES/index.tsv has `file`, `speaker` and `text`, in Italian. FOLDER's recordings have same-stem RTTMs, and are
diarized on both devices.
"""

import argparse
import json
import math
import os
import resource
import subprocess
import tempfile
import time
from pathlib import Path

from measuring import PROGRAM, error_rate, rttm
from retelling import write_talks
from stages import seconds_by_stage, stage_table

from phone_ingest.audio.container import read_header

LONG_S, MEDIUM_S, SHORT_S = 1800, 300, 20
DIFFERENT = 16  # files, where copies will do
RECOGNIZED = 0.25  # of the hours


def seconds_of(path):
    with path.open("rb") as file:
        return read_header(file).seconds


def run(device, *arguments):
    environment = os.environ | {"PHONE_INGEST_DEVICE": device}
    return subprocess.run([PROGRAM, *arguments], check=True, stdout=subprocess.PIPE, env=environment).stdout


def processor_seconds():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def time_row(device, folder, command, *options):
    files = [path for path in folder.iterdir() if path.suffix != ".txt"]
    hours = sum(map(seconds_of, files)) / 3600
    with tempfile.TemporaryDirectory() as out:
        where = ["--out", out] if command == "diarize" else ["--json", "--store", out]
        began, spent = time.perf_counter(), processor_seconds()
        printed = run(device, command, folder, *options, *where)
        seconds, spent = time.perf_counter() - began, processor_seconds() - spent
    work, audio = " ".join([command, *options]), f"{hours:.1f} h in {len(files):,} {folder.name}"
    outcome = accounts(json.loads(printed)) if command == "build" else ""
    print(f"| `{work}` | {audio} | {seconds / hours:.2f} | {spent / hours:.1f} | {outcome} |", flush=True)


def accounts(status):
    """Audio that is thrown out early costs less, so a time means little without them."""
    hours = {"released": status["hours_out"], "transcribed": status["hours_transcribed"], **status["hours_lost"]}
    shares = {name.replace("_", " "): count / status["hours_in"] for name, count in hours.items()}
    return ", ".join(f"{name} {share:.0%}" for name, share in shares.items() if share >= 0.005)


def print_errors(device, folder):
    lengths = {path: seconds_of(path) for path in sorted(folder.iterdir()) if path.suffix != ".rttm"}
    with tempfile.TemporaryDirectory() as out:
        run(device, "diarize", *lengths, "--out", out)
        print(f"DER on {device}: {error_rate(lambda path: rttm(Path(out, f'{path.stem}.rttm')), lengths)}")


def copies(sentences, folder, hours, seconds, suffix):
    """Diarization takes no notice of duplicates."""
    count = math.ceil(hours * 3600 / seconds)
    originals = list(write_talks(sentences, folder, min(count, DIFFERENT), seconds, suffix))
    for number in range(len(originals), count):
        (folder / f"{number}.{suffix}").write_bytes(originals[number % DIFFERENT].read_bytes())
    return folder


def main(sentences, scored, hours, device, work):
    long, medium = work / "half-hour MP3s", work / "five-minute MP3s"
    write_talks(sentences, long, math.ceil(hours * 3600 / LONG_S), LONG_S, "mp3")
    texts = write_talks(sentences, medium, math.ceil(RECOGNIZED * hours * 3600 / MEDIUM_S), MEDIUM_S, "mp3")
    run(device, "build", min(texts), "--protect", "anonymize", "--store", work / "warm")  # fetches the models

    print("| work | audio | seconds an hour | core-seconds an hour | outcome |\n| --- | --- | --- | --- | --- |")
    time_row(device, long, "diarize")
    time_row(device, copies(sentences, work / "half-hour Opus files", hours / 2, LONG_S, "opus"), "diarize")
    time_row(device, copies(sentences, work / "20-second MP3s", hours / 4, SHORT_S, "mp3"), "diarize")
    time_row(device, long, "build", "--language", "it")
    time_row(device, medium, "build", "--protect", "anonymize")
    for path, text in texts.items():
        path.with_suffix(".txt").write_text(text, "utf-8")
    time_row(device, medium.rename(work / "five-minute MP3s with their text"), "build")
    by_stage = seconds_by_stage("build", long, "--store", work / "sampled", PHONE_INGEST_DEVICE=device)
    print(f"\n{stage_table('stage of `build`', by_stage, sum(map(seconds_of, long.iterdir())) / 3600)}\n")
    for each in dict.fromkeys([device, "cpu"]) if scored else ():
        print_errors(each, scored)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sentences", type=Path)
    parser.add_argument("--scored", type=Path)
    parser.add_argument("--hours", type=float, default=48)
    parser.add_argument("--device", default="cuda")
    with tempfile.TemporaryDirectory() as scratch:
        main(**vars(parser.parse_args()), work=Path(scratch))
