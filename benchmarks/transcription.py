"""Times the whole transcribed path beside faster-whisper small merely transcribing, on the same cores.

Usage: python benchmarks/transcription.py AUDIO

AUDIO needs a same-stem transcript. Also prints the peak memory of our largest process.
"""

import sys
import tempfile
import time
from pathlib import Path

from faster_whisper import WhisperModel
from measuring import CORES, PROGRAM, output_of
from released import samples_of

from phone_ingest.models.whisper_files import SMALL, whisper_folder
from phone_ingest.timeline import RATE

# A child starts with its parent's peak memory, so a small process in between reads it.
PEAK = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True); print(r.getrusage(-1).ru_maxrss)"

audio, cores = Path(sys.argv[1]), len(CORES)
with tempfile.TemporaryDirectory() as scratch:
    began, metered = time.perf_counter(), [sys.executable, "-c", PEAK, PROGRAM]
    *summary, peak_kb = output_of("build", audio, "--store", scratch, program=metered).splitlines()
    ours = time.perf_counter() - began

samples = samples_of(audio)
peer = WhisperModel(str(whisper_folder(SMALL, None).path), device="cpu", compute_type="int8", cpu_threads=cores)
began = time.perf_counter()
list(peer.transcribe(samples, language="it", beam_size=1, temperature=0)[0])
theirs, hours = time.perf_counter() - began, len(samples) / RATE / 3600

print(*summary, sep="\n")
print(f"{cores} cores: {ours / hours:.0f} s an hour against {theirs / hours:.0f}: {theirs / ours:.1f} times")
print(f"Our peak memory: {int(peak_kb) / 1e6:.1f} GB")
