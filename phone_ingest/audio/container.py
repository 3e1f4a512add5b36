"""Opens audio and video files, and learns what their headers promise without decoding them."""

import errno
import math
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, BinaryIO

import av
from av.container import InputContainer

from phone_ingest.errors import Transient, Unusable
from phone_ingest.records import Reason
from phone_ingest.timeline import samples

MAX_HOURS = 24
# FFmpeg also reads playlists and scripts, which would make it open other files and URLs.
FORMATS = (
    "aac,ac3,aiff,amr,ape,asf,au,avi,caf,dss,eac3,flac,flv,matroska,mov,mp3,mpeg,mpegts,mxf,nistsphere,ogg,w64,wav,wv"
)
_STATE_THEIR_LENGTH = {"aiff", "flac", "matroska", "mov", "wv"}
_MP3_FRAME_COUNT = re.compile(rb"\0{4}(?:(?:Xing|Info)\0{3}[\1\3\5\7\x09\x0b\x0d\x0f]|VBRI.{10})(.{4})", re.DOTALL)
_ASF_FILE_PROPERTIES = re.escape(bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365"))
# FFmpeg hides the truncation of these formats, by fitting their duration to what is there.
_SIZE_FIELDS: dict[bytes, Callable[[re.Match[bytes]], int]] = {
    rb"RIFF(.{4})": lambda found: int.from_bytes(found[1], "little") + 8,
    rb"RF64.{16}(.{8})": lambda found: int.from_bytes(found[1], "little") + 8,
    rb"riff.{12}(.{8})": lambda found: int.from_bytes(found[1], "little"),  # Wave64
    rb"0&\xb2u.*?" + _ASF_FILE_PROPERTIES + rb".{24}(.{8})": lambda found: int.from_bytes(found[1], "little"),
    rb"\.snd.{4}(.{4})": lambda found: int.from_bytes(found[1]),
    rb"caff.*?data(\0.{7})": lambda found: int.from_bytes(found[1]),
}
_LONGEST_MP3_FRAME, _LONGEST_OGG_PAGE = 1_441, 65_307


@dataclass(frozen=True)
class Header:
    seconds: float
    """Stated, or guessed from the bit rate."""
    promised_s: float
    """What the file must hold to be whole."""

    @property
    def expected_samples(self) -> int:
        return samples(self.seconds)


def read_header(file: BinaryIO) -> Header:
    """Raises `Unusable` for whatever can be refused on sight."""
    with open_audio(file) as (container, stream):
        kind = container.format.name.split(",")[0]
        stated = _stated_seconds(container, stream)
        seconds = stated or (container.duration or 0) / av.time_base
        packets = container.demux(stream)
        promised_s = (stated or 0) if kind in _STATE_THEIR_LENGTH else 0
        if kind == "wav" and stream.bit_rate:
            seconds = _size(file) * 8 / stream.bit_rate
        elif kind == "mp3":
            # FFmpeg gives a guess in place of the stated length when tags or a second file follow.
            first = next(packets)
            count = _MP3_FRAME_COUNT.search(
                _peek(file, max(0, (first.pos or 0) - _LONGEST_MP3_FRAME), _LONGEST_MP3_FRAME)
            )
            promised_s = int.from_bytes(count[1]) * packet_seconds(first) if count else 0
        if kind in ("aac", "mp3") and seconds > MAX_HOURS * 3600:
            # A quiet opening makes the guess several times too long, so count.
            seconds = 0.0
            while seconds <= MAX_HOURS * 3600 and (packet := next(packets, None)) is not None:
                seconds += packet_seconds(packet)
        # These may count from zero, even where the stream begins hours later.
        skipped = max(0, container.start_time or 0) / av.time_base if kind in ("matroska", "mov", "ogg") else 0
        seconds, promised_s = max(0, seconds - skipped), promised_s - skipped
    check_length(seconds)
    return Header(seconds, promised_s)


def check_length(seconds: float) -> None:
    if seconds > MAX_HOURS * 3600 + 1:
        raise Unusable(Reason.TOO_LONG, f"it is longer than the limit of {MAX_HOURS} hours: split it")


def packet_seconds(packet: "av.Packet[av.AudioStream]") -> float:
    return (packet.duration or 0) * float(packet.time_base or 0)


@contextmanager
def open_audio(file: BinaryIO) -> Iterator[tuple[InputContainer, av.AudioStream]]:
    """The file's main audio stream. FFmpeg's errors inside the block become `Unusable`."""
    size, head = _size(file), _peek(file, 0, 8_192)
    if not size:
        raise Unusable(Reason.EMPTY, "the file is empty")
    stated_size = _stated_size(file, head) or size
    if stated_size > size + 64:  # some writers miscount by the header's length
        raise Unusable(Reason.TRUNCATED, f"it is cut short: {size:,} bytes where at least {stated_size:,} are stated")
    # A WAV's size field wraps at 4 GiB, and a recorder that lost power never updated it.
    outgrown = head.startswith(b"RIFF") and size > stated_size + 64 and not _is_tag_at(file, stated_size)
    options = {"format_whitelist": FORMATS, "ignore_length": str(int(outgrown))}
    file.seek(0)
    # Given a way to seek, FFmpeg would search all the audio past the stated end for tags.
    source: Any = SimpleNamespace(read=file.read) if outgrown else file
    try:
        container = av.open(source, "r", _behind_a_tag(file, head), container_options=options, metadata_errors="ignore")
    except (av.FFmpegError, OSError) as error:
        if not isinstance(error, av.FFmpegError) and error.errno == errno.EIO:  # the disk's fault, and it may pass
            raise Transient(f"it cannot be read: {error.strerror}") from error
        if head[4:8] == b"ftyp":
            raise Unusable(Reason.TRUNCATED, "it is cut short: the MP4 index is missing") from error
        raise Unusable(Reason.NOT_AUDIO, "it is not audio or video in a known format") from error
    with container:
        stream = container.streams.best("audio")
        if not isinstance(stream, av.AudioStream) or not stream.codec_context:
            raise Unusable(Reason.NOT_AUDIO, "it has no audio track that can be decoded")
        try:
            yield container, stream
        except av.FFmpegError as error:
            raise Unusable(Reason.DAMAGED, f"it is damaged: {error.strerror}") from error


def _stated_seconds(container: InputContainer, stream: av.AudioStream) -> float | None:
    """The length of the audio alone: a video may outlast its sound."""
    if not container.format.name.startswith("matroska"):
        return float(stream.duration * stream.time_base) if stream.duration and stream.time_base else None
    if clock := re.fullmatch(r"(\d+):(\d+):(\d+\.\d+)", stream.metadata.get("DURATION", "")):
        return int(clock[1]) * 3600 + int(clock[2]) * 60 + float(clock[3])
    return container.duration / av.time_base if container.duration and len(container.streams) == 1 else None


def _stated_size(file: BinaryIO, head: bytes) -> int | None:
    for pattern, size_in in _SIZE_FIELDS.items():
        if found := re.match(pattern, head, re.DOTALL):
            stated = size_in(found)
            # A writer to a pipe cannot go back, and leaves a value near the largest.
            return None if any(abs(stated - 2**bits) < 2**16 for bits in (31, 32, 63, 64)) else stated
    if head.startswith(b"NIST_1A") and not re.search(rb"shorten|wavpack", head):
        fields = (
            re.search(rb"%s -i (\d+)" % name, head) for name in (b"sample_count", b"channel_count", b"sample_n_bytes")
        )
        return math.prod(int(field[1]) if field else 0 for field in fields)
    if head.startswith(b"OggS"):
        start = max(0, _size(file) - _LONGEST_OGG_PAGE)
        before, _, page = _peek(file, start, _LONGEST_OGG_PAGE).rpartition(b"OggS")
        segments = page[22] if len(page) > 22 else 255
        return start + len(before) + 27 + segments + sum(page[23 : 23 + segments])
    return None


def _behind_a_tag(file: BinaryIO, head: bytes) -> str | None:
    """FFmpeg takes whatever has a megabyte of cover art for an MP3, unless its name says otherwise. Ours have none."""
    size = sum(byte << 7 * place for place, byte in enumerate(head[9:5:-1]))
    return "aac" if head.startswith(b"ID3") and re.match(rb"\xff[\xf1\xf9]", _peek(file, 10 + size, 2)) else None


def _is_tag_at(file: BinaryIO, start: int) -> bool:
    """Whether what follows a WAV's stated end is a tag or a chunk, and not more audio."""
    found = re.match(rb"\0?(?:ID3|TAG|APETAGEX|[\w ]{4}(.{4}))", _peek(file, start, 9), re.DOTALL)
    return found is not None and start + int.from_bytes(found[1] or b"", "little") <= _size(file)


def _size(file: BinaryIO) -> int:
    return os.fstat(file.fileno()).st_size


def _peek(file: BinaryIO, start: int, length: int) -> bytes:
    return os.pread(file.fileno(), length, start)
