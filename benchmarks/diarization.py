"""Times diarization and the whole untranscribed path beside Senko and pyannote, and writes docs/performance.md.

Usage: python benchmarks/diarization.py [FOLDER]

Recordings with a same-stem .rttm are also scored. Without a folder, it takes those of talks.py.
"""

import json
import multiprocessing
import os
import shutil
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from statistics import median

import stages
from diarizers import Ours, Senko, Stock, timed, timed_between
from measuring import CORES, error_rate, ours, output_of, rttm
from report import hardware, table, write_section
from slowing import add_slower_copy
from talks import talks

from phone_ingest.audio.container import read_header
from phone_ingest.errors import Unusable

SHORT_S = 60
LONG_HOURS = 2  # in less, the seconds of start-up and packing that use one core weigh much
EXCERPTS_S = 10, 60
ROUNDS = 3
CORE_COUNTS = range(1, min(2, len(CORES)) + 1)


def recordings_in(folder):
    """Their stated seconds, from the longest down."""
    lengths = {}
    for path in filter(Path.is_file, sorted(folder.iterdir())):
        with path.open("rb") as file, suppress(Unusable):
            lengths[path] = read_header(file).seconds
    return dict(sorted(lengths.items(), key=lambda item: -item[1]))


def build(audio, store):
    return "build", audio, "--language", "it", "--store", store


def by_processor_time(files, build_arguments):
    """These can share the machine, with a core each. Senko alone takes minutes."""
    context = multiprocessing.get_context("spawn")
    cores = context.SimpleQueue()
    for core in CORES[: len(CORE_COUNTS)]:
        cores.put(core)
    with ProcessPoolExecutor(len(CORE_COUNTS), context, _take_a_core, [cores]) as pool:
        stock = pool.submit(timed_between, Stock, files[0], *EXCERPTS_S)
        by_stage = pool.submit(stages.seconds_by_stage, *build_arguments)
        runs = [{path: pool.submit(timed, kind, path) for path in files} for kind in (Ours, Senko)]
    return stock.result(), by_stage.result(), *({path: run.result() for path, run in some.items()} for some in runs)


def _take_a_core(cores):
    os.sched_setaffinity(0, [cores.get()])


def hourly(runs):
    return 3600 * sum(run.processor_s for run in runs) / sum(run.audio_s for run in runs)


def like_for_like(label, paths, our_runs, senko_runs):
    lengths, senko = {path: our_runs[path].audio_s for path in paths}, hourly([senko_runs[path] for path in paths])
    for name, runs in ((f"Senko {version('senko')}", senko_runs), ("Our diarization", our_runs)):
        errors = error_rate({path: run.turns for path, run in runs.items()}.get, lengths)
        yield row(name + label, 1, hourly([runs[path] for path in paths]), senko, errors)


def row(name, cores, seconds, senko_seconds, errors=""):
    return name, cores, f"{seconds:,.1f}", f"{senko_seconds / seconds:#.3g}", errors


def described(lengths):
    formats = Counter()
    for path, seconds in lengths.items():
        formats[path.suffix] += seconds / 60
    return (
        f"{formats.total():.1f} minutes in {len(lengths)} files of {min(lengths.values()):.0f} to "
        f"{max(lengths.values()):.0f} s ({', '.join(f'{n:.1f} minutes of `{kind}`' for kind, n in formats.items())})"
    )


def timed_builds(audio, store):
    """Seconds by the number of cores. They take turns, since a shared host's speed drifts."""
    runs = {cores: [] for cores in CORE_COUNTS}
    for cores in [*CORE_COUNTS] * ROUNDS:
        shutil.rmtree(store, ignore_errors=True)
        runs[cores].append(ours(cores, *build(audio, store)))
    return runs


def speed_up(builds):
    ratios = [one / two for one, two in zip(builds[1], builds[2], strict=True)]
    return f"{median(ratios):.2f} times as fast as one ({min(ratios):.2f} to {max(ratios):.2f})"


def scaling(builds, audio, hours, work):
    if hours >= LONG_HOURS:
        return f"- Two cores build {speed_up(builds)}.\n"
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        list(pool.map(add_slower_copy, list(audio.iterdir())))
    longer = timed_builds(audio, work / "longer")
    accounts = json.loads(output_of("status", "--store", work / "longer", "--json"))
    hours, released = accounts["hours_in"], accounts["hours_out"] / accounts["hours_in"]
    return (
        f"- Two cores build {speed_up(builds)}. With a slower copy of each file added\n"
        f"  ({hours:.1f} h, {released:.0%} released) they are {speed_up(longer)}.\n"
    )


def measure(folder, source, work):
    stated = recordings_in(folder) if folder.is_dir() else {}
    if max(stated.values(), default=0) < max(EXCERPTS_S):
        sys.exit(f"{folder} must be a folder with a recording of at least {max(EXCERPTS_S)} s")
    files = list(stated)
    (audio := work / "audio").mkdir()
    for path in files:  # without their transcripts
        shutil.copy(path, audio)
    output_of(*build(audio / files[-1].name, work / "first"))  # fetches the models

    stock, by_stage, our_runs, senko_runs = by_processor_time(files, build(audio, work / "sampled"))
    lengths = {path: run.audio_s for path, run in our_runs.items()}
    hours, senko = sum(lengths.values()) / 3600, hourly(senko_runs.values())
    rows = [*like_for_like("", files, our_runs, senko_runs)]
    if 0 < len(short := [path for path in files if lengths[path] < SHORT_S]) < len(files):
        rows += like_for_like(f", on the files under {SHORT_S} s", short, our_runs, senko_runs)
    rows.append(row(f"pyannote.audio {version('pyannote.audio')}", 1, hourly([stock]), senko))

    for cores in CORE_COUNTS:
        seconds = ours(cores, "diarize", audio, "--out", work / "rttm") / hours
        errors = error_rate(lambda path: rttm(work / f"rttm/{path.stem}.rttm"), lengths)
        rows.append(row("`diarize`", cores, seconds, senko, errors))
    builds = timed_builds(audio, work / "store")
    rows += [row("`build --language it`", cores, median(runs) / hours, senko) for cores, runs in builds.items()]

    status = "status", "--store", work / "store"
    help_s, status_s = (median(ours(len(CORES), *command) for _ in range(5)) for command in (["--help"], status))
    accounts = json.loads(output_of(*status, "--json"))
    losses = {name.replace("_", " "): count / hours for name, count in accounts["hours_lost"].items()}
    lost = ", ".join(f"{name} {share:.0%}" for name, share in losses.items() if share >= 0.01)
    on_two_cores = scaling(builds, audio, hours, work) if len(CORE_COUNTS) > 1 else ""
    return f"""Hardware: {hardware()}.
Input: {source}, {described(lengths)}.

{table(["work", "cores", "seconds an hour", "times Senko's speed", "DER"], rows)}

- Our diarization is {hourly([stock]) / hourly(our_runs.values()):.0f} times as fast as pyannote.audio's.
{on_two_cores}- `build` released {accounts["hours_out"] / hours:.0%} of the audio. The main losses: {lost or "none"}.
- `--help` takes {help_s:.2f} s, and `status` of that store {status_s:.2f} s (medians of five).

{stages.stage_table("stage of `build`, on one core", by_stage, hours)}
"""


if __name__ == "__main__":
    os.environ["PHONE_INGEST_DEVICE"] = "cpu"
    given = Path(sys.argv[1]) if sys.argv[1:] else None
    with tempfile.TemporaryDirectory() as scratch:
        markdown = measure(given or talks(), f"`{given.name}`" if given else "`benchmarks/talks.py`", Path(scratch))
    print(markdown)
    write_section("cpu", markdown)
