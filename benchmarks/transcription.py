"""Times the whole transcribed path beside faster-whisper small merely transcribing, on the same cores.

Usage: python benchmarks/transcription.py AUDIO

AUDIO needs a same-stem transcript. Also prints the peak memory of our largest process.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from faster_whisper import WhisperModel

from phone_ingest.audio.decode import decode
from phone_ingest.models.whisper_files import SMALL, whisper_folder
from phone_ingest.timeline import RATE, Span

# A child starts with its parent's peak memory, so a small process in between reads it.
PEAK = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True); print(r.getrusage(-1).ru_maxrss)"

audio, cores = Path(sys.argv[1]), len(os.sched_getaffinity(0))
with tempfile.TemporaryDirectory() as scratch:
    build = [Path(sys.executable).with_name("phone-ingest"), "build", audio, "--store", scratch]
    began = time.perf_counter()
    *summary, peak_kb = subprocess.check_output([sys.executable, "-c", PEAK, *build], text=True).splitlines()
    ours = time.perf_counter() - began

with audio.open("rb") as file, decode(file) as pcm:
    samples = pcm.levelled([Span(0, pcm.num_samples)])[0]
peer = WhisperModel(str(whisper_folder(SMALL, None).path), device="cpu", compute_type="int8", cpu_threads=cores)
began = time.perf_counter()
list(peer.transcribe(samples, language="it", beam_size=1, temperature=0)[0])
theirs, hours = time.perf_counter() - began, len(samples) / RATE / 3600

print(*summary, sep="\n")
print(f"{cores} cores: {ours / hours:.0f} s an hour against {theirs / hours:.0f}: {theirs / ours:.1f} times")
print(f"Our peak memory: {int(peak_kb) / 1e6:.1f} GB")
