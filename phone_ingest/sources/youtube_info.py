"""Reads yt-dlp's account of a video: its licence, its original track, its captions, and its errors."""

import re
from datetime import date
from typing import Any
from urllib.parse import parse_qs, urlsplit

from phone_ingest.errors import Paused, PhoneError, Transient, Unusable
from phone_ingest.records import Reason, Rights, TextKind

Info = dict[str, Any]

CREATIVE_COMMONS = "Creative Commons Attribution license (reuse allowed)"
FIRST_DAY_OF_BY_4 = date(2025, 8, 1)
ORIGINAL, DESCRIPTIVE = 10, -10  # a format's `language_preference`

_VIDEO = re.compile(r"(?:[?&]v=|youtu\.be/|/shorts/|/live/)([\w-]{11})(?![\w-])")
_TED = re.compile(r"(?<![A-Za-z])(?:TED(?:MED|[A-Z][a-z]+)?(?![A-Za-z])|(?i:tedx|ted[ -]?talk|ted\.com\b))")
_STRICTER_TERMS = re.compile(
    r"\bby[\s_–-]+(?:nc|nd|sa)\b|\bcc[\s_–-]+(?:nc|nd)\b|non[\s-]*commerciale?\b|no[\s-]*deriv|non opere derivate"
    r"|share[\s-]*alike|condividi allo stesso modo|all rights reserved|diritti (?:sono )?riservati"
    r"|riproduzione (?:è )?(?:riservata|vietata)",
    re.IGNORECASE,
)
# In this order: a rate limit may begin with "Video unavailable".
_BLOCKED = re.compile(r"rate-limited|try again later|not a bot|captcha|HTTP Error 429", re.IGNORECASE)
_GONE = re.compile(
    r"in your country|confirm your age|private video|video is private|channel's members|join this channel"
    r"|has been removed|removed for violating|video unavailable\W*$|no longer available",
    re.IGNORECASE,
)


def video_id_in(url: str) -> str | None:
    found = _VIDEO.search(url)
    return found[1] if found else None


def error_from(message: str) -> PhoneError:
    """YouTube's wording changes, so what we do not recognize is tried again."""
    message = " ".join(message.removeprefix("ERROR: ").split())[:300]
    if _BLOCKED.search(message):
        return Paused(message)
    return Unusable(Reason.UNAVAILABLE, message) if _GONE.search(message) else Transient(message)


def upload_day(info: Info) -> date:
    # The licence comes from the same block of the page, which can fail to load without an error.
    if not info.get("upload_date") or not (info.get("license") or info.get("channel")):
        raise Transient("its page loaded only in part, so its licence is unknown")
    return date.fromisoformat(info["upload_date"])


def rights_of(info: Info, url: str) -> Rights:
    words = "\n".join(info.get(key) or "" for key in ("title", "channel", "description"))
    is_flagged, objection = info.get("license") == CREATIVE_COMMONS, None
    if _TED.search(words):
        objection = "TED and TEDx talks may not be cut, whatever their flag says"
    elif not is_flagged:
        objection = "YouTube does not show the Creative Commons licence on it"
    elif stricter := _STRICTER_TERMS.search(words):
        objection = f"it is flagged CC BY, but its own words say {stricter[0]!r}"
    licence = "CC-BY-4.0" if upload_day(info) >= FIRST_DAY_OF_BY_4 else "CC-BY-3.0"
    return Rights(
        license=licence if is_flagged else None,
        creator=info.get("channel") or info.get("uploader"),
        title=info.get("title"),
        link=url,
        objection=objection,
    )


def original_italian_formats(info: Info) -> list[Info]:
    """Raises `Unusable` unless Italian is what was spoken: a dub would pass any test of language."""
    audio = [
        f
        for f in info.get("formats") or []
        if f.get("acodec") != "none" and f.get("language_preference") != DESCRIPTIVE
    ]
    if not audio:
        raise Transient("yt-dlp found no audio for it, and may need an update")
    original = [f for f in audio if f.get("language_preference") == ORIGINAL]
    languages = {f["language"].partition("-")[0] for f in original or audio if f.get("language")}
    if len(languages) > 1:
        raise Unusable(Reason.OTHER_LANGUAGE, "it has tracks in several languages, and none is marked as the original")
    if languages - {"it"}:
        raise Unusable(Reason.OTHER_LANGUAGE, f"its original track is in {languages.pop()!r}")
    if not original and any("dub" in (f.get("format_note") or "").lower() for f in audio):
        raise Unusable(Reason.OTHER_LANGUAGE, "its Italian track is a dub")
    formats = original or audio
    return [f for f in formats if not f["format_id"].endswith("-drc")] or formats  # uncompressed dynamics


def italian_captions(info: Info) -> list[tuple[TextKind, Info]]:
    """Uploaded captions or else YouTube's own recognition, and never a machine translation."""
    uploaded = [tracks for name, tracks in (info.get("subtitles") or {}).items() if name.partition("-")[0] == "it"]
    automatic = [(info.get("automatic_captions") or {}).get(name, []) for name in ("it-orig", "it")]
    return [
        (kind, track)
        for kind, groups in ((TextKind.SUBTITLES, uploaded), (TextKind.AUTOMATIC_CAPTIONS, automatic))
        for tracks in groups
        for track in tracks
        if track.get("ext") == "vtt" and "tlang" not in parse_qs(urlsplit(track["url"]).query)
    ][:1]
