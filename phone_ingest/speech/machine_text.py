"""Whether a recognizer's own words for a unit are fit to publish, marked as such."""

import re
from collections.abc import Sequence
from statistics import fmean

from phone_ingest.speech.hearing import Spoken
from phone_ingest.text.normalize import normalize
from phone_ingest.timeline import RATE, Span

LEAST_SCORE = -0.7
LETTERS_A_SECOND = 4, 25
# What Whisper learnt from the ends of subtitles, and says when it hears nothing.
_INVENTED = re.compile(
    r"sottotitol|amara org|qtss|grazie (?:per|dell[a']) ?(?:la visione|aver guardato|l'attenzione|attenzione)"
    r"|iscrivi\w* al (?:mio |nostro )?canale|al prossimo (?:video|episodio)|^grazie(?: mille| a tutti)?$"
)
_LOOP = re.compile(r"\b(\S+(?: \S+){0,5})(?: \1\b){3}")


def is_believable(words: Sequence[Spoken], span: Span) -> bool:
    if not words or not (words[0].is_inside and words[-1].is_inside):
        return False
    written = " ".join(word.text for word in words)
    text, (slowest, fastest) = normalize(written), LETTERS_A_SECOND
    return (
        fmean(p for word in words for p in word.log_probabilities) >= LEAST_SCORE
        and slowest <= len(text) / (span.length / RATE) <= fastest
        and not (is_invented(written) or _LOOP.search(text))
    )


def is_invented(written: str) -> bool:
    return bool(_INVENTED.search(normalize(written)) or re.search(r"[\[(♪*]", written))
