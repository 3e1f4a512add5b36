"""Counts the released clips that hold a second voice, and the speech that is kept, with voiceprints and without.

Usage: python benchmarks/clips.py [FOLDER...]

Recordings need a same-stem .rttm. Those of talks.py are always measured.
"""

import os
import sys
import tempfile
from pathlib import Path

from measuring import output_of, rttm
from pyannote.core import Segment
from released import spans_by_origin
from report import table
from talks import talks

from phone_ingest.store.store import Store

SECOND_VOICE_S = 0.3


def measured(folder, voiceprints):
    settings = {"PHONE_INGEST_VOICEPRINTS": str(voiceprints), "PHONE_INGEST_FIND_DUPLICATES": "false"}
    with tempfile.TemporaryDirectory() as store:
        output_of("build", folder, "--language", "any", "--store", store, env=os.environ | settings)
        spans = spans_by_origin(Store(store))
    truths = {path.stem: rttm(path) for path in folder.glob("*.rttm")}
    clips = [truths[Path(origin).stem].crop(Segment(*span)) for origin, own in spans.items() for span in own]
    mixed = sum(sum(seconds for _, seconds in clip.chart()[1:]) > SECOND_VOICE_S for clip in clips)
    kept, spoken = (sum(some.get_timeline().duration() for some in part) for part in (clips, truths.values()))
    return f"{spoken / 60:.0f}", f"{mixed} of {len(clips):,}", f"{kept / spoken:.0%}"


folders = {"`benchmarks/talks.py`": talks()} | {path.name: path for path in map(Path, sys.argv[1:])}
rows = [(name, *measured(folder, True), *measured(folder, False)[1:]) for name, folder in folders.items()]
print(table(["speech", "minutes", "mixed clips", "speech kept", "without voiceprints: mixed", "kept"], rows))
