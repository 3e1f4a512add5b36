"""Kaldi's data directories, which ESPnet reads too: one for each part, and the audio as WAV."""

import shlex
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from phone_ingest.audio.pcm import to_int16
from phone_ingest.exports.parts import Part, Site, audio_path, on_one_line
from phone_ingest.reader.decoding import decoded
from phone_ingest.timeline import RATE


class _Utterance(NamedTuple):
    speaker: str
    key: str
    num_samples: int
    sex: str | None
    text: str | None

    @property
    def id(self) -> str:
        """Kaldi needs utterances and their speakers to sort alike."""
        return f"{self.speaker}-{self.key}"


def write(parts: Sequence[Part], site: Site) -> None:
    for part in parts:
        for item in part.items:
            site.write_wav(_wav(item["key"]), to_int16(decoded(dict(item))["audio"]), RATE)
        _write_tables(part, site)


def _write_tables(part: Part, site: Site) -> None:
    columns = (part.rows[name].to_pylist() for name in ("speaker_id", "key", "num_samples", "sex", "normalized"))
    # Where the speaker is unknown, Kaldi's advice is a speaker for each utterance.
    said = sorted(_Utterance(speaker or key, key, *rest) for speaker, key, *rest in zip(*columns, strict=True))
    tables = {
        "wav.scp": (_readable(site.final / _wav(u.key)) for u in said),
        "utt2spk": (u.speaker for u in said),
        "utt2dur": (str(u.num_samples / RATE) for u in said),
        "reco2dur": (str(u.num_samples / RATE) for u in said),
        **({"text": (on_one_line(u.text or "") for u in said)} if part.is_transcribed else {}),
    }
    for name, values in tables.items():
        site.write_lines(f"{part.name}/{name}", (f"{u.id} {value}" for u, value in zip(said, values, strict=True)))
    by_speaker = groupby(said, lambda u: u.speaker)
    site.write_lines(f"{part.name}/spk2utt", (" ".join([who, *(u.id for u in own)]) for who, own in by_speaker))
    # Kaldi takes only m and f, and for every speaker or for none.
    if set((sexes := {u.speaker: (u.sex or "")[:1] for u in said}).values()) <= {"m", "f"}:
        site.write_lines(f"{part.name}/spk2gender", map(" ".join, sexes.items()))


def _wav(key: str) -> str:
    return f"audio/{audio_path(key, '.wav')}"


def _readable(path: Path) -> str:
    """Kaldi's scripts split a bare path at spaces, and hand it to a shell.

    >>> _readable(Path("/data/a.wav")), _readable(Path("/my data/a.wav"))
    ('/data/a.wav', "cat '/my data/a.wav' |")
    """
    return quoted if (quoted := shlex.quote(str(path))) == str(path) else f"cat {quoted} |"
