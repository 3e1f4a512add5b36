"""Streams any audio or video file to 16 kHz mono, once, and counts what was really there."""

import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import groupby
from typing import BinaryIO

import av
import numpy as np
import soxr

from phone_ingest.audio.container import Header, check_length, open_audio, packet_seconds, read_header
from phone_ingest.audio.pcm import FULL_SCALE, Pcm, to_int16
from phone_ingest.errors import Unusable
from phone_ingest.records import Reason
from phone_ingest.timeline import RATE, Floats

BLOCK = 2**16
SILENT_PEAK = 4 / FULL_SCALE  # dither
OVERLOAD = 2.0  # lossy codecs overshoot full scale a little; floating-point files can be anywhere
LOWEST_RATE = 4_000
JITTER_S = 0.1
LONGEST_HOLE_S = 600  # a longer jump is a clock that was reset


@contextmanager
def decode(file: BinaryIO, progress: Callable[[float], None] = lambda share: None, rate: int = RATE) -> Iterator[Pcm]:
    """Raises `Unusable`, with the cause, for a file that is not whole, audible audio."""
    header = read_header(file)
    with tempfile.TemporaryFile() as scratch:
        mixer = _Mixer()
        pcm = _write(file, header, mixer, scratch, progress, rate)
        if corrected := mixer.corrected():
            # Only the whole file shows that a plain mix is wrong for it, and few are.
            mixer = corrected
            pcm = _write(file, header, mixer, scratch, progress, rate)
        if not pcm.num_samples:
            raise Unusable(Reason.EMPTY, "it holds no samples")
        if mixer.peak <= SILENT_PEAK or not pcm.rms:
            raise Unusable(Reason.SILENT, "it is silent", pcm.num_samples)
        yield pcm


@contextmanager
def decode_channel(file: BinaryIO, channel: int, rate: int = RATE) -> Iterator[Pcm]:
    """One channel of a file that `decode` has accepted. A mono file gives its only one."""
    with tempfile.TemporaryFile() as scratch:
        yield _write(file, read_header(file), _Mixer(channel), scratch, lambda share: None, rate)


def recorded_rate(file: BinaryIO) -> int:
    with open_audio(file) as (_, stream):
        return stream.rate


@dataclass
class _Mixer:
    """Mixes channels down, and notices when that cancels or overloads the signal."""

    channel: int | None = None
    gain: float = 1.0
    peak: float = 0.0
    audible_blocks: int = 0
    cancelled_blocks: int = 0
    energies: defaultdict[int, float] = field(default_factory=lambda: defaultdict(float))

    def __call__(self, block: Floats) -> Floats:
        channels = block.shape[1]
        if not np.isfinite(block.sum()):
            block = np.nan_to_num(block, posinf=0, neginf=0)
        if channels == 1 or self.channel is not None:
            mono = block[:, min(self.channel or 0, channels - 1)]
        else:
            mono = block @ np.full(channels, 1 / channels, np.float32)
            self._watch(block, mono)
        self.peak = max(self.peak, float(abs(mono).max()))
        return mono * np.float32(self.gain)

    def _watch(self, block: Floats, mono: Floats) -> None:
        energies = [float(channel @ channel) for channel in block.T]
        if max(energies) > len(block) * SILENT_PEAK**2:
            self.audible_blocks += 1
            # Unrelated channels, or a single live one, would make this ratio 1.
            self.cancelled_blocks += bool(mono @ mono * len(energies) ** 2 < 0.2 * sum(energies))
            for channel, energy in enumerate(energies):
                self.energies[channel] += energy

    def corrected(self) -> "_Mixer | None":
        cancels = self.cancelled_blocks > 0.1 * self.audible_blocks
        channel = max(self.energies, key=self.energies.__getitem__) if cancels else None
        gain = 1 / self.peak if self.peak > OVERLOAD else 1.0
        return _Mixer(channel, gain) if cancels or gain != 1 else None


def _write(
    file: BinaryIO, header: Header, mixer: _Mixer, out: BinaryIO, progress: Callable[[float], None], rate: int
) -> Pcm:
    out.seek(0)
    count, energy = 0, 0.0
    for block in _resampled(_frames(file, header), mixer, rate):
        out.write(to_int16(block).data)
        count, energy = count + len(block), energy + float(block @ block)
        check_length(count / rate)
        progress(min(1, count * RATE / rate / max(1, header.expected_samples)))
    out.flush()
    return Pcm(out, count, (energy / max(1, count)) ** 0.5, mixer.channel)


def _resampled(frames: Iterable[av.AudioFrame], mixer: _Mixer, wanted: int) -> Iterator[Floats]:
    # Files joined end to end can change their rate, and a resampler keeps the one it began with.
    for (rate, channels, _), alike in groupby(frames, lambda f: (f.sample_rate, f.layout.nb_channels, f.format.name)):
        if rate < LOWEST_RATE:
            raise Unusable(Reason.NOT_AUDIO, f"its sample rate of {rate} Hz is too low for speech")
        to_floats, resampler = av.AudioResampler("flt"), soxr.ResampleStream(rate, wanted, 1)
        for block in _blocks(alike):
            is_ready = channels == 1 and block.format.name == "fltp"
            for floats in [block] if is_ready else to_floats.resample(block):
                mono = mixer(np.asarray(floats.to_ndarray(), np.float32).reshape(-1, channels))
                yield mono if rate == wanted else resampler.resample_chunk(mono)
        yield resampler.resample_chunk(np.zeros(0, np.float32), last=True)


def _blocks(frames: Iterable[av.AudioFrame]) -> Iterator[av.AudioFrame]:
    """Codec frames are a few milliseconds long: too small to handle one by one in Python."""
    queue = av.AudioFifo()
    for frame in frames:
        frame.pts = None
        queue.write(frame)
        if queue.samples >= BLOCK and (block := queue.read()):
            yield block
    if rest := queue.read():
        yield rest


def _frames(file: BinaryIO, header: Header) -> Iterator[av.AudioFrame]:
    """With silence wherever the timestamps skip, so that times stay those that a player shows."""
    damaged = 0.0
    with open_audio(file) as (container, stream):
        tick = float(stream.time_base or 0)
        clock = began = (container.start_time or 0) / av.time_base
        for packet in container.demux(stream):
            try:
                frames = packet.decode()
            except av.FFmpegError:  # tags between joined MP3s and AMR's silence land here too
                damaged += packet_seconds(packet)
                continue
            for frame in frames:
                if (pts := frame.pts) is not None and abs(hole := pts * tick - clock) > JITTER_S:
                    yield from _silence_like(frame, hole if hole < LONGEST_HOLE_S else 0)
                    began, clock = began + min(hole, 0), clock + hole
                clock += frame.samples / frame.sample_rate
                yield frame
    reached = clock - began
    if reached < header.promised_s - max(0.3, header.promised_s / 1000):
        detail = f"it is cut short: {reached:.1f} s of the {header.promised_s:.1f} s that its header states"
        raise Unusable(Reason.TRUNCATED, detail)
    if damaged > max(0.5, reached * 0.75):
        raise Unusable(Reason.DAMAGED, f"it is damaged: {damaged:.1f} s of it cannot be decoded")


def _silence_like(frame: av.AudioFrame, seconds: float) -> Iterator[av.AudioFrame]:
    for left in range(round(seconds * frame.sample_rate), 0, -BLOCK):
        silence = av.AudioFrame(frame.format, frame.layout, min(left, BLOCK))
        silence.sample_rate, silence.time_base = frame.sample_rate, frame.time_base
        for plane in silence.planes:
            plane.update(bytes(plane.buffer_size))
        yield silence
