"""Tries to put randomized fragments back in order, by their seams, their spectra and their voiceprints.

Usage: python benchmarks/relinking.py AUDIO [STORES]

AUDIO is a folder of real, continuous recordings. The attacker is told which fragments are one speaker's.
Its control is the same speech cut every four seconds and shuffled, which it must rebuild.
"""

import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
from released import built, clips, samples_of, voiceprint_network
from scipy.linalg import solve_toeplitz
from scipy.optimize import linear_sum_assignment
from scipy.signal import spectrogram
from scipy.spatial.distance import cdist

from phone_ingest.records import Protection
from phone_ingest.timeline import RATE

ORDER, LEAST_FRAGMENTS = 32, 5


def levels(audio):
    """Decibels in 32 bands, frame by frame."""
    power = spectrogram(audio, nperseg=512, noverlap=384, window="hann")[2][1:]
    return 10 * np.log10(power.reshape(32, 8, -1).mean(1).T + 1e-14)


def surprise(before, after):
    """How badly the end of one waveform predicts the start of the other."""
    tail = before[-800:].astype(float)
    lags = np.correlate(*[tail * np.hanning(len(tail))] * 2, "full")[len(tail) - 1 :][: ORDER + 1]
    lags[0] = lags[0] * (1 + 1e-6) + 1e-12
    predictor = np.r_[1, -solve_toeplitz(lags[:-1], lags[1:])]
    errors = [np.convolve(np.r_[tail[-ORDER:], start[:ORDER]], predictor, "valid") for start in after]
    return np.log([np.mean(error**2) + 1e-14 for error in errors])


def distances(fragments):
    """For each cue, from each fragment's end to each one's start."""
    voiceprints = voiceprint_network()
    spectra = [levels(fragment) for fragment in fragments]
    floors = [np.percentile(spectrum, 10, axis=0) for spectrum in spectra]
    means = [10 * np.log10(np.mean(10 ** (spectrum / 10), axis=0)) for spectrum in spectra]
    ranges = np.subtract(means, floors)
    prints = [voiceprints(fragment[None])[0] for fragment in fragments]
    ends, starts = ([voiceprints(f[part][None])[0] for f in fragments] for part in (np.s_[-RATE:], np.s_[:RATE]))
    cues = {
        "seam waveform": np.array([surprise(fragment, fragments) for fragment in fragments]),
        "seam spectrum": cdist([s[-3:].mean(0) for s in spectra], [s[:3].mean(0) for s in spectra]),
        "noise floor": cdist(floors, floors),
        "mean spectrum": cdist(means, means),
        "range in each band": cdist(ranges, ranges),  # which no filter changes
        "voice": cdist(prints, prints, "cosine"),
        "voice at the seam": cdist(ends, starts, "cosine"),
    }
    cues = {name: centred(cue) for name, cue in cues.items()}
    seams = cues["seam waveform"] + cues["seam spectrum"]
    return cues | {"both seam cues": seams, "all but the seam": sum(cues.values()) - seams, "all": sum(cues.values())}


def centred(cue):
    """A fragment that is near to all the others says little by being near to one."""
    cue = np.where(np.eye(len(cue), dtype=bool), np.nan, cue)
    cue = cue - np.nanmean(cue, 0) - np.nanmean(cue, 1)[:, None]
    return np.nan_to_num(cue / np.nanstd(cue), nan=1e3)


def attack(name, speakers):
    """Each speaker's fragments are given in their true order, which only the scoring uses."""
    found, pairs, chance = Counter(), 0, 0
    for fragments in (fragments for fragments in speakers if len(fragments) >= LEAST_FRAGMENTS):
        order = np.random.default_rng(pairs).permutation(len(fragments))
        pairs, chance = pairs + len(fragments) - 1, chance + 1
        for cue, distance in distances([fragments[index] for index in order]).items():
            found[cue] += np.sum(order[linear_sum_assignment(distance)[1]] == order + 1)
    print(f"{name}: {pairs} successors, of which a guess finds {chance / pairs:.1%}")
    for cue, count in found.most_common():
        print(f"  {cue:<18} {count / pairs:6.1%}  {count / chance:4.1f} times a guess")


def main(audio, stores=3):
    ours = defaultdict(list)
    for number in range(int(stores)):
        with tempfile.TemporaryDirectory() as scratch:
            for analysis, clip, fragment in clips(built(Path(audio), Path(scratch), Protection.RANDOMIZE)):
                ours[number, analysis.content, clip.voice].append(fragment)
    whole = map(samples_of, sorted(Path(audio).iterdir()))
    attack("Cut and shuffled", [np.split(a, range(4 * RATE, len(a) - RATE, 4 * RATE)) for a in whole])
    attack("Randomized", ours.values())


if __name__ == "__main__":
    main(*sys.argv[1:])
