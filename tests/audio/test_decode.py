import io
import struct
import tracemalloc
from contextlib import suppress

import numpy as np
import pytest
import soundfile
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from phone_ingest.audio import container
from phone_ingest.errors import Unusable
from phone_ingest.records import Reason
from phone_ingest.timeline import Span
from tests.material import RATE, decoded, encoded, noise, tone

BARE_MP3 = {"write_xing": "0", "id3v2_version": "0"}
FORMATS = {
    "wav": ("wav", "pcm_s16le"),
    "rf64": ("wav", "pcm_s24le", {"rf64": "always"}),
    "flac": ("flac", "flac"),
    "mp3": ("mp3", "libmp3lame"),
    "ogg": ("ogg", "libopus"),
    "webm": ("webm", "libopus"),
    "m4a": ("mp4", "aac"),
    "aiff": ("aiff", "pcm_s16be"),
    "w64": ("w64", "pcm_s16le"),
    "caf": ("caf", "pcm_s16le"),
    "au": ("au", "pcm_s16be"),
}


def in_format(name, audio, rate=48_000):
    kind, codec, *options = FORMATS[name]
    return encoded(audio, rate, kind, codec, options=options[0] if options else None)


def wav(audio, rate=RATE, subtype="PCM_16"):
    data = io.BytesIO()
    soundfile.write(data, audio, rate, subtype, format="WAV")
    return data.getvalue()


def wav_header(data_bytes, rate, channels=1, width=2):
    layout = struct.pack("<IHHIIHH", 16, 1, channels, rate, rate * channels * width, channels * width, 8 * width)
    sizes = [struct.pack("<I", size % 2**32) for size in (data_bytes + 36, data_bytes)]
    return b"RIFF" + sizes[0] + b"WAVEfmt " + layout + b"data" + sizes[1]


@pytest.fixture
def read(tmp_path):
    def run(data):
        (tmp_path / "file").write_bytes(data)
        with decoded(tmp_path / "file") as pcm:
            return pcm.read(Span(0, pcm.num_samples)) / 2**15

    return run


def refusal(read, data):
    with pytest.raises(Unusable) as raised:
        read(data)
    return raised.value.fault.reason


def pitch(audio):
    return abs(np.fft.rfft(audio)).argmax() * RATE / len(audio)


@pytest.mark.parametrize("name", FORMATS)
def test_each_format_keeps_its_length_and_pitch(read, name):
    audio = read(in_format(name, tone(3, rate=48_000)))
    assert len(audio) / RATE == pytest.approx(3, abs=0.03)
    assert pitch(audio) == pytest.approx(440, abs=1)


@pytest.mark.parametrize("name", FORMATS)
def test_each_format_is_refused_when_cut_short(read, name):
    data = in_format(name, noise(10, rate=48_000))
    assert refusal(read, data[: len(data) * 3 // 10]) is Reason.TRUNCATED


def test_a_video_may_outlast_its_sound(read):
    audio = read(encoded(tone(3, rate=48_000), 48_000, "matroska", "libopus", video_s=20))
    assert len(audio) / RATE == pytest.approx(3, abs=0.03)


def test_a_span_of_an_mp3_is_at_the_time_that_it_claims(tmp_path):
    click = np.zeros(4 * 22_050, "f4")
    click[2 * 22_050] = 0.9
    (tmp_path / "click").write_bytes(encoded(click, 22_050, "mp3", "libmp3lame"))
    with decoded(tmp_path / "click") as pcm:
        assert pcm.read(Span(RATE, 3 * RATE)).argmax() == pytest.approx(RATE, abs=1)


def test_length_comes_from_the_samples(read):
    assert len(read(encoded(tone(1.234, rate=44_100), 44_100, "mp3", "libmp3lame"))) == pytest.approx(
        1.234 * RATE, abs=1
    )


@pytest.mark.parametrize("quiet_first", [True, False])
def test_a_vbr_mp3_without_a_header_is_read_whole_whatever_the_estimate(read, tmp_path, monkeypatch, quiet_first):
    halves = [np.zeros(10 * 44_100, "f4"), noise(10, 0.2, 44_100)][:: 1 if quiet_first else -1]
    quality = {"flags": "+qscale", "global_quality": "236"}
    data = encoded(np.concatenate(halves), 44_100, "mp3", "libmp3lame", options=BARE_MP3, codec_options=quality)
    (tmp_path / "vbr").write_bytes(data)
    with (tmp_path / "vbr").open("rb") as file:
        assert abs(container.read_header(file).seconds - 20) > 4
    monkeypatch.setattr(container, "MAX_HOURS", 25 / 3600)
    assert len(read(data)) / RATE == pytest.approx(20, abs=0.1)


@pytest.mark.parametrize("options", [BARE_MP3, None], ids=["bare", "with tags"])
def test_joined_mp3s_of_two_rates_keep_length_and_pitch(read, options):
    audio = read(b"".join(encoded(tone(3, rate=r), r, "mp3", "libmp3lame", options=options) for r in (44_100, 48_000)))
    assert len(audio) / RATE == pytest.approx(6, abs=0.15)
    assert [pitch(audio[RATE : 2 * RATE]), pitch(audio[-2 * RATE : -RATE])] == [440, 440]


def test_opposite_polarity_takes_one_channel_and_says_so(tmp_path):
    (tmp_path / "file").write_bytes(wav(np.c_[0.9 * tone(2), -tone(2)]))
    with decoded(tmp_path / "file") as pcm:
        assert pcm.channel == 1
        assert pcm.rms == pytest.approx(tone(2).std(), rel=0.01)


@pytest.mark.parametrize(("channels", "live"), [(2, 0), (2, 1), (6, 2), (8, 7)])
def test_sound_on_any_one_channel_survives(read, channels, live):
    audio = np.zeros((2 * RATE, channels), "f4")
    audio[:, live] = tone(2)
    assert np.corrcoef(read(wav(audio)), tone(2))[0, 1] > 0.999


def test_speakers_on_separate_channels_both_survive(read):
    audio = read(wav(np.c_[np.r_[tone(5), np.zeros(5 * RATE)], np.r_[np.zeros(5 * RATE), tone(5, 880)]]))
    assert [pitch(half) for half in np.split(audio, 2)] == [440, 880]


def test_floats_beyond_full_scale_are_scaled_and_not_clipped(read):
    loud = tone(1) * 30_000
    loud[100] = np.nan
    assert np.corrcoef(read(wav(loud, subtype="FLOAT")), tone(1))[0, 1] > 0.999


def test_16_khz_mono_comes_through_bit_for_bit(read):
    samples = (noise(5) * 2**15).astype("i2")
    assert np.array_equal(read(wav(samples)) * 2**15, samples)


@pytest.mark.parametrize("stated", [0, 2_000, 0x7FFFF000, 2**32 - 37], ids=["unset", "stale", "sox pipe", "pipe"])
def test_a_wav_that_misstates_its_size_is_read_to_its_end(read, stated):
    assert len(read(wav_header(stated, RATE) + wav(tone(4))[44:])) == 4 * RATE


def test_a_wav_past_4_gib_is_read_to_its_end(tmp_path):
    rate, channels = 3_072_000, 1  # the most bytes for the least time
    size = 700 * rate * channels * 2
    with (tmp_path / "big").open("wb") as file:
        file.write(wav_header(size, rate, channels))
        file.seek(44 + size - rate * channels * 2)
        file.write((np.repeat(tone(1, rate=rate), channels) * 2**15).astype("<i2").tobytes())
    with decoded(tmp_path / "big") as pcm:
        assert size > 2**32
        assert pcm.num_samples == 700 * RATE
        assert pitch(pcm.read(Span(699 * RATE, 700 * RATE))) == 440


def test_memory_does_not_grow_with_length(tmp_path):
    with (tmp_path / "long").open("wb") as file:
        file.write(wav_header(1800 * 44_100 * 4, 44_100, 2) + (noise(1) * 2**15).astype("<i2").tobytes())
        file.truncate(44 + 1800 * 44_100 * 4)
    tracemalloc.start()
    with decoded(tmp_path / "long") as pcm:
        peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert pcm.num_samples == 1800 * RATE
    assert peak < 5e6


def test_a_recording_past_the_limit_is_refused_by_its_header(tmp_path):
    with (tmp_path / "long").open("w+b") as file:
        file.write(wav_header(25 * 3600 * 8_000, 8_000, width=1))
        file.truncate(44 + 25 * 3600 * 8_000)
        with pytest.raises(Unusable, match="limit of 24 hours"):
            container.read_header(file)


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"", Reason.EMPTY),
        (wav(np.zeros(0)), Reason.EMPTY),
        (wav(np.zeros(RATE)), Reason.SILENT),
        (b"<html><body>503 Service Unavailable</body></html>", Reason.NOT_AUDIO),
        (b"%PDF-1.7\n" + bytes(5_000), Reason.NOT_AUDIO),
    ],
    ids=["empty", "header only", "silent", "html", "pdf"],
)
def test_what_is_not_audible_audio_is_refused_with_its_cause(read, data, reason):
    assert refusal(read, data) is reason


def test_a_playlist_does_not_make_us_open_another_file(read, tmp_path):
    (tmp_path / "other.wav").write_bytes(wav(tone(1)))
    assert refusal(read, b"ffconcat version 1.0\nfile other.wav\n") is Reason.NOT_AUDIO


def test_a_file_with_much_damage_is_refused(read):
    data = bytearray(in_format("m4a", noise(20, rate=48_000)))
    start, end = len(data) // 20, len(data) * 9 // 10
    data[start:end] = bytes(end - start)
    assert refusal(read, data) is Reason.DAMAGED


@pytest.mark.parametrize("name", ["flac", "ogg", "m4a"])
def test_a_hole_becomes_silence_so_that_later_times_stay_true(read, name):
    data = bytearray(in_format(name, np.r_[noise(18, rate=48_000), tone(2, rate=48_000)]))
    start, end = len(data) // 4, len(data) // 2
    data[start:end] = bytes(end - start)
    audio = read(data)
    assert len(audio) / RATE == pytest.approx(20, abs=0.1)
    assert pitch(audio[round(18.5 * RATE) :][:RATE]) == 440


def test_an_mp3_with_a_large_tag_at_its_end_is_whole(read):
    assert len(read(in_format("mp3", tone(5, rate=48_000)) + b"APETAGEX" + bytes(200_000))) / RATE == pytest.approx(
        5, abs=0.1
    )


def test_aac_behind_a_large_tag_is_whole(read):
    tag, aac = b"ID3\3\0\0" + bytes([1, 0, 0, 0]) + bytes(2**21), encoded(tone(5), RATE, "adts", "aac")
    assert np.array_equal(read(tag + aac), read(aac))


def test_a_tag_after_a_wav_is_not_audio(read):
    assert len(read(wav(tone(1)) + b"ID3\3" + b"\x55" * 2_000_000)) == RATE


@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from(list(FORMATS)), st.floats(0, 1), st.lists(st.tuples(st.integers(0, 999), st.integers(0, 255))))
def test_a_mangled_file_gives_audio_or_a_cause(read, name, share, changes):
    data = bytearray(in_format(name, noise(0.5, rate=48_000)))
    for at, value in changes:
        data[at] = value
    with suppress(Unusable):
        assert len(read(data[: round(share * len(data))])) > 0
