"""An hour of talk with a known truth, joined from Debian's telephone prompts. No threshold was chosen on them.

Two speakers are Italian, and three guests speak other languages. No prompt is used twice, so little is a duplicate.
"""

import hashlib
import random
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import av
import numpy as np
import platformdirs
import soxr

sys.path.insert(0, str(Path(__file__).parents[1]))
from phone_ingest.timeline import RATE, runs, samples
from tests.material import encoded, noise

PACKAGES = {
    "carlo": "asterisk-core-sounds-it-g722",
    "paola": "asterisk-prompt-it-menardi-wav",
    "allison": "asterisk-core-sounds-en-g722",
    "june": "asterisk-core-sounds-fr-g722",
    "russian": "asterisk-core-sounds-ru-g722",
}
NOT_SPEECH = ("silence", "beep", "2tone", "monkeys", "confbridge-join", "confbridge-leave")
FORMATS = {"mp3": (44_100, "mp3", "libmp3lame", "128k"), "opus": (48_000, "ogg", "libopus", "48k")}
ITALIANS = ["carlo", "paola"]
PANEL = [*ITALIANS * 3, "allison", "june", "russian"]
# A name, its seconds, and the voices that its turns are drawn from.
TALKS = [
    *((f"short-{n}.{suffix}", 20, [ITALIANS, ["carlo"], ["paola"]][n % 3]) for n, suffix in enumerate([*FORMATS] * 12)),
    ("reading.mp3", 180, ["carlo"]),
    ("lecture.opus", 180, ["paola"]),
    ("panel.mp3", 600, PANEL),
    ("debate.opus", 840, PANEL),
    ("dialogue.mp3", 900, ITALIANS),
]
FRAME, PAUSE_FRAMES, PAUSE_DB = 160, 20, 35
INTERRUPTED = 0.2  # of changes of speaker


def talks() -> Path:
    """A folder of recordings with same-stem RTTMs, made once."""
    version = hashlib.sha256(Path(__file__).read_bytes()).hexdigest()[:16]
    folder = platformdirs.user_cache_path("phone-ingest", ensure_exists=True) / f"talks-{version}"
    if not folder.exists():
        if not shutil.which("apt-get"):
            sys.exit("The default recordings are made of Debian packages: give a folder of your own, as AUDIO=folder")
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            draws, made = random.Random(0), Path(scratch, "talks")
            prompts = {voice: _prompts(package, Path(scratch, voice), draws) for voice, package in PACKAGES.items()}
            made.mkdir()
            for name, talk in [(name, _talk(seconds, voices, prompts, draws)) for name, seconds, voices in TALKS]:
                _save(made / name, *talk)
            made.rename(folder)
    return folder


def _prompts(package, folder, draws):
    folder.mkdir()
    subprocess.run(["apt-get", "download", "-qq", package], cwd=folder, check=True)
    subprocess.run(["dpkg-deb", "--extract", *folder.glob("*.deb"), folder], check=True)
    files = sorted(path for path in folder.rglob("*") if path.suffix in (".g722", ".wav") and path.stat().st_size)
    files = [path for path in files if not any(word in str(path.relative_to(folder)) for word in NOT_SPEECH)]
    return map(_prompt, draws.sample(files, len(files)))


def _prompt(path):
    """Trimmed and levelled, with its stretches of speech. These are studio recordings, so energy finds them."""
    with av.open(path, format=path.suffix[1:]) as file:
        audio = np.concatenate([frame.to_ndarray()[0] for frame in file.decode(audio=0)]).astype("f4")
        audio = soxr.resample(audio, file.streams.audio[0].rate, RATE)
    power = audio[: len(audio) // FRAME * FRAME].reshape(-1, FRAME).var(1)
    is_loud = power > power.max() * 10 ** (-PAUSE_DB / 10)
    first, last = np.flatnonzero(is_loud)[[0, -1]]
    is_loud, audio = is_loud[first : last + 1], audio[first * FRAME : (last + 1) * FRAME]
    for gap in runs(~is_loud):
        is_loud[slice(*gap)] = gap.length < PAUSE_FRAMES
    return audio * 0.05 / audio.std(), [(start * FRAME, end * FRAME) for start, end in runs(is_loud)]


def _talk(seconds, voices, prompts, draws):
    audio, speech, at, voice = noise(seconds + 120, 5e-4), [], RATE // 2, draws.choice(voices)
    while at < samples(seconds):
        turn_end = min(samples(seconds), at + samples(draws.uniform(1, 15)))
        while at < turn_end:
            prompt, stretches = next(prompts[voice])
            audio[at : at + len(prompt)] += prompt
            speech += [(at + start, at + end, voice) for start, end in stretches]
            at += len(prompt) + samples(draws.uniform(0.1, 0.6))
        others = [other for other in voices if other != voice]
        if others and draws.random() < INTERRUPTED:
            at = max(0, speech[-1][1] - samples(draws.uniform(0.3, 1)))
        voice = draws.choice(others or voices)
    return audio[: max(end for _, end, _ in speech) + RATE // 2], speech


def _save(path, audio, speech):
    rate, container, codec, bit_rate = FORMATS[path.suffix[1:]]
    path.write_bytes(encoded(soxr.resample(audio, RATE, rate), rate, container, codec, codec_options={"b": bit_rate}))
    path.with_suffix(".rttm").write_text(
        "".join(
            f"SPEAKER {path.stem} 1 {start / RATE:.3f} {(end - start) / RATE:.3f} <NA> <NA> {voice} <NA> <NA>\n"
            for start, end, voice in speech
        )
    )
