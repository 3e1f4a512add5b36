"""More audio from the same: a change of speed makes a recording that is no duplicate."""

import soxr
from talks import FORMATS

from phone_ingest.timeline import RATE, Span
from tests.material import decoded, encoded

SPEED = 0.9


def add_slower_copy(path):
    suffix = "opus" if path.suffix == ".opus" else "mp3"
    rate, container, codec, bit_rate = FORMATS[suffix]
    with decoded(path) as pcm:
        audio = soxr.resample(pcm.read(Span(0, pcm.num_samples)).astype("f4") / 2**15, RATE * SPEED, rate)
    slower = encoded(audio, rate, container, codec, codec_options={"b": bit_rate})
    path.with_name(f"{path.name}-slower.{suffix}").write_bytes(slower)
