"""Runs a `phone-ingest` command, and notes in every process which stage its processor time goes to.

Workers import this file as they start, so they are sampled too. A process counts as being in one stage at a time.
"""

import os
import re
import sys
import tempfile
import threading
import time
import traceback
from collections import Counter
from pathlib import Path

from measuring import output_of
from report import table

INTERVAL_S = 0.01
START_UP, REST = "start-up: imports and loading models", "the rest"
# A sample goes to the first stage that matches a `file:function` in the stack of any thread.
STAGES = {
    START_UP: r"<frozen importlib|models/\w+\.py:__init__|:prepare_engine",
    "feeding the card": r"models/keeper\.py",
    "decoding": r"audio/decode\.py",
    "segmentation": r"diarizer\.py:_listen|speech/activity\.py",
    "voiceprints": r"diarizer\.py:_embed",
    "clustering": r"speech/(speakers|clustering)\.py",
    "language": r"speech/language\.py",
    "cutting": r"speech/(cutting|pauses)\.py",
    "quality and fingerprints": r"audio/(quality|fingerprint)\.py",
    "FLAC": r":to_flac",
    "packing and release": r"pipeline/release\.py",
    "copying in and committing": r"build\.py:_ingest|process\.py:_commit",
}


def seconds_by_stage(*arguments, **settings):
    totals = Counter(dict.fromkeys([*STAGES, REST], 0))
    with tempfile.NamedTemporaryFile("r") as log:
        output_of(*arguments, program=[sys.executable, __file__], env=os.environ | settings | {"STAGES_LOG": log.name})
        for seconds, stage in (line.rstrip().split(" ", 1) for line in log):
            totals[stage] += float(seconds)
    return +totals


def stage_table(heading, by_stage, hours):
    shares = [(stage, f"{s / hours:.1f}", f"{s / by_stage.total():.0%}") for stage, s in by_stage.items()]
    return table([heading, "processor seconds an hour", "share"], shares)


def _current_stage():
    frames = (frame for top in sys._current_frames().values() for frame, _ in traceback.walk_stack(top))
    places = " ".join(f"{frame.f_code.co_filename}:{frame.f_code.co_name}" for frame in frames)
    return next((stage for stage, pattern in STAGES.items() if re.search(pattern, places)), REST)


def _sample(log):
    """The process's clock counts native threads too. This thread's own time is left out."""
    counted = 0.0
    with log.open("a", buffering=1) as lines:  # line by line, since workers are ended without warning
        while True:
            time.sleep(INTERVAL_S)
            spent = time.process_time() - time.thread_time()
            print(f"{spent - counted:.6f}", _current_stage(), file=lines)
            counted = spent


if __name__ in ("__main__", "__mp_main__"):
    threading.Thread(target=_sample, args=[Path(os.environ["STAGES_LOG"])], daemon=True).start()
if __name__ == "__main__":
    from phone_ingest.cli import main

    main()
