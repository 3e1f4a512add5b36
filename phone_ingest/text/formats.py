"""Reads transcripts of every kind into cues."""

import re
import tempfile
from collections.abc import Callable, Iterator
from typing import NamedTuple

from phone_ingest.errors import PhoneError, one_line
from phone_ingest.text import notations
from phone_ingest.textfile import decode_text


class Cue(NamedTuple):
    """A turn, a subtitle or a paragraph."""

    text: str
    """As written."""
    words: str
    """As written, less the notation."""
    speaker: str | None = None
    start_s: float | None = None
    end_s: float | None = None


TIMED_BY_HAND = (".textgrid", ".eaf")
_CLIPS_TURN = re.compile(r"^(p\d)[GF]?#\d+:(.*(?:\n[ \t]+\S.*)*)", re.MULTILINE)
_NAMED_TURN = re.compile(r"([^\W\d][\w.'-]{0,24}(?: [A-Z\d]\w*)?):\s+(.*)", re.DOTALL)
_NOT_SPEECH = re.compile(
    r"\bphon|\bfon[ei]|syll|sillab|segment|comment|transla|traduz|gloss|prosod|\b(?:pos|not[ae]s?|ipa|sampa|kan)\b|^mau$",
    re.IGNORECASE,
)
_WORD_TIER = re.compile(r"word|token|parol[ae]|^ort-", re.IGNORECASE)


def read_transcript(data: bytes, suffix: str) -> list[Cue]:
    """Raises `PhoneError` with the cause. Cues with nothing spoken in them are left out."""
    if (reader := _READERS.get(suffix.lower())) is None:
        raise PhoneError(f"{suffix or 'a file with no ending'} is not one of {', '.join(_READERS)}")
    if "\0" in (text := decode_text(data).rstrip("\0\x1a")):
        raise PhoneError("it is not text")
    if re.search("Ã[\xa0¨©¬²¹]|[a-z][\x8d\x8f\x9dŽˆ˜](?![a-z])", text):
        raise PhoneError("its accents are garbled, by mixed or unusual encodings: save it as UTF-8")
    try:
        cues = [cue._replace(text=" ".join(cue.text.split())) for cue in reader(text) if re.search(r"\w", cue.words)]
    except Exception as error:  # each format's library fails in its own way
        raise PhoneError(f"it is not a valid {suffix} file: {one_line(error)[:200]}") from error
    if not cues:
        raise PhoneError("no speech could be read from it")
    return cues


def _plain(text: str) -> Iterator[Cue]:
    if turns := _CLIPS_TURN.findall(text):
        # Whatever else is in the first column is the header, or a transcriber's remark.
        yield from (Cue(turn, notations.from_clips(turn), speaker) for speaker, turn in turns)
        return
    text = re.split(r"\*\*\* ?START OF TH[^*]*\*\*\*\s*(?:Produced by .*?\n\n)?", text, maxsplit=1, flags=re.DOTALL)[-1]
    text = re.split(r"\*\*\* ?END OF TH|End of (?:the )?Project Gutenberg", text, maxsplit=1)[0]
    lines = [line for line in text.splitlines() if line.strip()]
    names = [turn[1] for line in lines if (turn := _NAMED_TURN.match(line))]
    is_dialogue = len(names) > max(len(lines) / 4, len(set(names)))
    text = re.sub(r"(?<=[a-zà-ù])[-¬\xad] ?\n(?=[a-zà-ù])", "", text)  # a word split over two lines
    for paragraph in re.split(r"\n(?=[^\n:]{1,25}:\s)" if is_dialogue else r"\n\s*\n", text):
        turn = _NAMED_TURN.match(paragraph) if is_dialogue else None
        written = turn[2] if turn else paragraph
        words = notations.from_prose(written)
        yield Cue(written, notations.from_praat(words) if turn else words, turn[1] if turn else None)


def _subtitles(text: str) -> Iterator[Cue]:
    import pysubs2

    is_rolling = bool(re.search(r"<[\d:.]+><c>", text))
    text = re.sub(r"<\d[\d:.]+>|</?c>", "", text)
    text = re.sub(r"<v[^ <>]* ([^<>]+)>", "\ue000\\1\ue000", text)  # the library would drop the speaker with the tag
    # Notes, and the names of cues, would be taken for the end of the cue before.
    text = re.sub(r"\n\n(?:NOTE|STYLE|REGION)\b(?:.|\n(?!\n))*|(?<=\n\n).+\n(?=.+-->)", "", text)
    text = re.sub(r"(?m)^(\d+)$(?!\n.*-->)", "\\1\u200b", text)  # or a last line of digits is taken for a cue's number
    for event in pysubs2.SSAFile.from_string(text, "vtt" if re.search(r"\d\.\d+ *-->", text) else "srt"):
        written = event.plaintext
        if is_rolling:
            # Each cue repeats the line before, and is followed by an instant that repeats its own.
            written = written.strip().rpartition("\n")[2] if event.duration > 50 else ""
        unnamed, *voices = written.replace("\u200b", "").split("\ue000")
        for speaker, said in [(None, unnamed), *zip(voices[::2], voices[1::2], strict=False)]:
            yield Cue(said, notations.from_captions(said), speaker, event.start / 1000, event.end / 1000)


def _textgrid(text: str) -> list[Cue]:
    from praatio.utilities.textgrid_io import parseTextgridStr

    tiers = [tier for tier in parseTextgridStr(text)["tiers"] if tier["class"] == "IntervalTier"]
    tiers = [tier for tier in tiers if not _NOT_SPEECH.search(tier["name"].replace("_", " "))]
    tiers = [tier for tier in tiers if not _WORD_TIER.search(tier["name"])] or tiers
    return _in_order(
        Cue(label, notations.from_praat(label), tier["name"], float(start), float(end))
        for tier in tiers
        for start, end, label in tier["entries"]
    )


def _elan(text: str) -> list[Cue]:
    import pympi

    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:  # the library takes only a path
        file.write(re.sub(r"^\s*<\?xml[^>]*>", "", text))
        file.flush()
        document = pympi.Eaf(file.name, suppress_version_warning=True)
    seconds = {slot: None if at is None else at / 1000 for slot, at in document.timeslots.items()}
    return _in_order(
        Cue(
            label or "", notations.from_jefferson(label or ""), _tier_speaker(name, about), seconds[start], seconds[end]
        )
        for name, (annotations, _, about, _) in document.tiers.items()
        if "PARENT_REF" not in about and not _NOT_SPEECH.search(name)
        for start, end, label, _ in annotations.values()
    )


def _tier_speaker(name: str, about: dict[str, str]) -> str | None:
    speaker = about.get("PARTICIPANT") or name
    return None if speaker == "???" else speaker


def _in_order(cues: Iterator[Cue]) -> list[Cue]:
    """A cue with no time stays after the one before it in its tier."""
    keyed, start_s = [], 0.0
    for cue in cues:
        start_s = start_s if cue.start_s is None else cue.start_s
        keyed.append((start_s, cue))
    return [cue for _, cue in sorted(keyed, key=lambda pair: pair[0])]


def _labels(text: str) -> Iterator[Cue]:
    """CLIPS's word labels. Their times are in samples at a rate that the file does not state."""
    labels = " ".join(re.findall(r"^[ \t]*\d+[ \t]+\d+[ \t]+(.*)", text, re.MULTILINE))
    yield Cue(labels, notations.from_clips(labels.replace("__", " ")))


_READERS: dict[str, Callable[[str], Iterator[Cue] | list[Cue]]] = {
    ".txt": _plain,
    ".srt": _subtitles,
    ".vtt": _subtitles,
    ".textgrid": _textgrid,
    ".eaf": _elan,
    ".wrd": _labels,
}
