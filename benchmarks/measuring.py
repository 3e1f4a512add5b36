"""What the benchmarks share: running and timing whole commands, and scoring RTTMs."""

import compileall
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

PROGRAM = Path(sys.executable).with_name("phone-ingest")
CORES = sorted(os.sched_getaffinity(0))
compileall.compile_dir(Path(__file__).parents[1] / "phone_ingest", quiet=1)  # as installing a wheel does


@contextmanager
def on_cores(count):
    os.sched_setaffinity(0, CORES[:count])
    yield
    os.sched_setaffinity(0, CORES)


def ours(cores, *arguments):
    """Seconds by the clock."""
    with on_cores(cores):
        began = time.perf_counter()
        output_of(*arguments)
        return time.perf_counter() - began


def output_of(*arguments, program=(PROGRAM,), env=None):
    done = subprocess.run([*program, *arguments], capture_output=True, text=True, env=env)
    if done.returncode:
        raise RuntimeError(f"phone-ingest {arguments[0]} failed: {done.stderr}")
    return done.stdout


def rttm(path):
    from pyannote.core import Annotation
    from pyannote.database.util import load_rttm

    return next(iter(load_rttm(path).values()), Annotation())


def error_rate(turns_of, lengths):
    """Over the recordings that have a same-stem .rttm, with 0.25 s collars and overlap scored."""
    from pyannote.core import Segment, Timeline
    from pyannote.metrics.diarization import DiarizationErrorRate

    metric = DiarizationErrorRate(collar=0.5)
    scored = [path for path in lengths if path.with_suffix(".rttm").exists()]
    for path in scored:
        metric(rttm(path.with_suffix(".rttm")), turns_of(path), uem=Timeline([Segment(0, lengths[path])]))
    return f"{abs(metric):.1%}" if scored else ""
