"""From each transcribing convention to plain words, with our marks for what is spoken but is no word.

The same brackets mean opposite things in different conventions, so each has a cleaner of its own.
"""

import html
import re
from collections.abc import Callable
from functools import wraps

from phone_ingest.text.normalize import FILLED_PAUSE, PLACEHOLDER, UNINTELLIGIBLE

_SPOKEN_TAG = re.compile(rf"(?:eh|ah|oh|mah|{FILLED_PAUSE})!?", re.IGNORECASE)
_NOT_MADE_OUT = r"(?i)[(\[]+\s*(?:\?*|incompr\w*\.?|unclear|inint\w*|x+)\s*[)\]]+|\?{3,}|\bx+\b"
_EVENT = r"(?i)\((?:ride|rid[eo]n[od]o?|risat[ae]|tossisce|tosse|sospira|pausa|rumor[ei]|silenzio)\)"
_WITHHELD = (
    r"nom[ei]|cognome|name|indirizzo|telefono|numero|e-?mail|codice|omissis|anon\w*|censur\w*|luogo|persona"
    r"|paziente|beep|bip"
)
_PLACEHOLDER = re.compile(
    rf"(?i:[\[({{<]+\s*(?:{_WITHHELD})(?:[\W_][^\[\](){{}}<>]{{0,30}}|\d+)?[\])}}>]+)|\b(?:NOME|COGNOME|OMISSIS)_?\d+\b"
    r"|(?<=[a-zà-ù] )(?:NOME|COGNOME|OMISSIS|X{4,})\b|\[(?:PER|LOC|ORG|VIA)_?\d*\]"
    r"|\b[A-Z]\w?\*{2,}|(?<=\w )\*{3,}|\[\s*(?:\*+|_+|&nbsp;__&nbsp;)\s*\]"
)
_PLAIN_WORD = "qzqzq"  # which every cleaner lets through


def _keeping_placeholders(clean: Callable[[str], str]) -> Callable[[str], str]:
    """A name that the transcriber withheld was still spoken."""

    @wraps(clean)
    def cleaned(text: str) -> str:
        return clean(_PLACEHOLDER.sub(f" {_PLAIN_WORD}", text)).replace(_PLAIN_WORD, PLACEHOLDER)

    return cleaned


def _apply(text: str, *steps: tuple[str, str]) -> str:
    for pattern, replacement in steps:
        text = re.sub(pattern, replacement, text)
    return " ".join(text.split())


@_keeping_placeholders
def from_prose(text: str) -> str:
    """
    >>> from_prose("_Disse_ a [nome di persona][12]--piano")
    'Disse a <anon> — piano'
    """
    return _apply(text, (r"\[\d+\]|_", ""), ("--", " — "))


@_keeping_placeholders
def from_captions(text: str) -> str:
    """
    >>> from_captions("&gt;&gt; MARIO: [musica] <i>Sì</i> (ride) ♪")
    'Sì'
    """
    text = html.unescape(re.sub(r"<[^<>]*>|\{\\[^{}]*\}", "", text))
    return _apply(
        text,
        (r"\[[^\[\]]*\]|\([^()]*\)|[♪♫]|>>+", " "),
        (r"(?m)^\s*(?:[-–]\s*)?(?:[A-ZÀ-Ù][A-ZÀ-Ù .]{1,30}:|[A-Z][a-zà-ù]{1,15}: )?", " "),
    )


@_keeping_placeholders
def from_jefferson(text: str) -> str:
    """Brackets enclose spoken words, and may fall inside one.

    >>> from_jefferson(">e:h ste[sso la m]ail< (.) ((ride)) °xx° (pao~)")
    'eh stesso la mail <unk> pao~'
    """
    return _apply(
        text,
        (_NOT_MADE_OUT, " xxx "),
        (r"\(h+\)", ""),  # laughter within a word
        (r"\(\([^()]*\)\)|\([.\d,]+\)|\{[^{}]*\}|=|(?<!\S)\.?h+\.?(?!\S)", " "),
        (r"[\[\]()<>°#$↑↓]|(?<!\d):", ""),
        (r"(?<=\w)-(?!\w)", "~"),
        (r"\bx{2,}\b|\bx\b", UNINTELLIGIBLE),
    )


@_keeping_placeholders
def from_clips(text: str) -> str:
    """Brackets enclose events and notes, and may be unbalanced.

    >>> from_clips("<eeh> sì<ii> #<G#3> ponti+# / {[whispering <unclear>} *lir [dialect]")
    '<eeh> sì ponti~ <unk> lir'
    """

    def tag(found: re.Match[str]) -> str:
        before, after = text[found.start() - 1 : found.start()], text[found.end() : found.end() + 1]
        if found[1].lower() == "unclear":
            return f" {UNINTELLIGIBLE} "
        is_lengthening = (before.isalpha() or after.isalpha()) and found[1] not in ("sp", "lp") and len(found[1]) < 4
        if is_lengthening:
            return ""
        return f" <{found[1].lower().rstrip('!')}> " if _SPOKEN_TAG.fullmatch(found[1]) else " "

    text = re.sub(r"\[[^\[\]<>{}]*\]?", " ", text)
    return _apply(
        re.sub(r"<([^<>]*)>", tag, text),
        (r"(?<=\w)\+", "~"),
        (r"(?<!\d)/|/(?!\d)", " "),
        (r"[{}#*+\]]|(?<!\d)%", ""),
        (r" +([,?!])", r"\1"),
    )


@_keeping_placeholders
def from_praat(text: str) -> str:
    """Praat has no convention of its own. These are the marks of SPPAS, and tags as CLIPS writes them.

    >>> from_praat("sì + # ca- casa {ride} @")
    'sì ca~ casa'
    """
    return from_clips(
        _apply(
            text,
            (_NOT_MADE_OUT, " <unclear> "),
            (_EVENT, " "),
            (r"\(\([^()]*\)\)|\{[^{}<\[]*\}|(?<!\S)(?:[@*]+|sil|sp|dummy)(?!\S)", " "),
            (r"(?<=\w)-(?!\w)", "~"),
        )
    )
