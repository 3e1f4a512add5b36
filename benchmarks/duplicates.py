"""Times the search for shared audio among 10,000 hours of generated fingerprints, with copies planted in it.

Usage: python benchmarks/duplicates.py
"""

import time

import numpy as np

from phone_ingest.audio.fingerprint import TIME_BITS, find_shared

RECORDINGS, MARKS, FRAMES = 100_000, 1_100, 22_500  # six minutes each
DISTINCT = 2**27  # about as many hashes as real speech makes use of


def recording():
    return random.integers(DISTINCT, size=MARKS) << TIME_BITS | random.integers(FRAMES, size=MARKS)


random = np.random.default_rng(0)
stored = [(str(number), recording()) for number in range(RECORDINGS)]
for hours in (1, 50):
    new = {f"new {number}": recording() for number in range(10 * hours)} | {"copy": stored[7][1][::3] + 99}
    began = time.perf_counter()
    pairs = {(shared.new, shared.other) for shared in find_shared(new, stored)}
    print(f"{hours} new hours: {time.perf_counter() - began:.1f} s, found {pairs}")
