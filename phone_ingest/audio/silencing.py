"""Writes a recording again with some of it silenced, as a 16 kHz FLAC with the same times."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack
from typing import BinaryIO

import numpy as np
import soundfile

from phone_ingest.audio.decode import decode, decode_channel
from phone_ingest.timeline import RATE, Span, outside

BLOCK = 60 * RATE


def write_silenced(original: BinaryIO, erased: Sequence[Span], is_stereo: bool, out: BinaryIO) -> None:
    with ExitStack() as scratch:
        length = (mix := scratch.enter_context(decode(original))).num_samples
        channels = [scratch.enter_context(decode_channel(original, n)) for n in range(2)] if is_stereo else [mix]
        with _Output(out) as output, soundfile.SoundFile(output, "w", RATE, len(channels), format="FLAC") as flac:
            for start in range(0, length, BLOCK):
                block = Span(start, min(start + BLOCK, length))
                audio = np.zeros((block.length, len(channels)), np.int16)
                for kept in outside(erased, block):
                    audio[kept.start - start : kept.end - start] = np.stack([pcm.read(kept) for pcm in channels], 1)
                flac.write(audio)


class _Output(AbstractContextManager["_Output"]):
    """Raises a file's first error at the end. libsndfile writes from C, where one is lost and leaves it short."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._errors, self.tell = file, list[OSError](), file.tell

    def __exit__(self, *_: object) -> None:
        if self._errors:
            raise self._errors[0]

    def write(self, data: bytes) -> int:
        self._attempt(self._file.write, data)
        return len(data)

    def seek(self, offset: int, whence: int) -> None:
        self._attempt(self._file.seek, offset, whence)

    def _attempt(self, call: Callable[..., int], *arguments: object) -> None:
        try:
            call(*arguments)
        except OSError as error:
            self._errors.append(error)
