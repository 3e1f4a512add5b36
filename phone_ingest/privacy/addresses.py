"""Finds street and e-mail addresses."""

import re
from collections.abc import Iterator, Sequence

from rapidfuzz import fuzz

from phone_ingest.text.normalize import normalize, sound_of
from phone_ingest.timeline import Span

MAIL_REACH = 4  # words on each side of the sign, since what precedes it is mostly a name
_STREET = (
    r"via|viale|vicolo|piazza|piazzale|piazzetta|corso|largo|strada|contrada|borgo|località|lungomare|calle|salita"
    r"|frazione|lungotevere|lungarno|traversa|v\.le|p\.z?za|c\.so"
)
_LINK = r"(?:d[aei]|de[il]|d[ae]ll[aeo]|degli|san|santa) |d[ae]ll'|sant'"
_NUMBER = (
    r"(?:(?:al )?(?:numero|civico|n) )*(?:\d+|(?:un|du|tre|quat|cinq|sei|se[dst]|ott|nov|di[ec]|dodi|quin|ven|cen)\w*#)"
)
_NOT_A_NAME = r"di|del tutto|d'\w+|\w+(?:ale|iva|oria|osa|are|ata|ica|etta)|che|e|per|a|con|in|la|il|non|dove|si"
# Known by its capital, by its number, or by how it is introduced.
_ADDRESS = re.compile(
    rf"\b(?i:{_STREET}) (?:{_LINK})?[A-ZÀ-Ù\d]\S*(?: [A-ZÀ-Ù]\S*)*(?: {_NUMBER})?"
    rf"|(?i:\b(?:in|di|a|è|indirizzo) (?:{_STREET}) (?!(?:a|al|alle|per|con|in|da|dopo|e) )(?:\S+ ){{1,3}}{_NUMBER})"
    rf"|(?i:\bin (?:via|viale|vicolo) (?!(?:{_NOT_A_NAME})\b)(?:{_LINK})?\S+)"
)
_MAIL = re.compile(
    r"@|\w\.(?:it|com|org|net|eu)\b|\b(?:g-?mail|hotmail|outlook|yahoo)\b|^punto (?:it|com|org|net|eu)\b", re.IGNORECASE
)
_NUMBER_WORD = re.compile(
    r"(?:uno|due|tr[eé]|quattro|cinque|sei|sette|otto|nove|dieci|\w+dici|dicia\w+|diciotto|vent[iou]?|\w+[ae]nta?|cento?)+"
)


def streets(words: Sequence[str]) -> Iterator[Span]:
    # Punctuation goes, but for a full stop, which no address runs over.
    bare = [re.sub(r"^\W+|[^\w.]+$", "", word.replace("’", "'")) or "-" for word in words]
    # A # marks a number in words, for `_NUMBER` to find.
    text = " ".join(
        f"{word.rstrip('.')}#" if _NUMBER_WORD.fullmatch(word.rstrip(".").lower()) else word for word in bare
    )
    at, index = 0, 0
    for found in _ADDRESS.finditer(text):
        index += text.count(" ", at, at := found.start())
        yield Span(index, index + found[0].count(" ") + 1)


def mail_addresses(words: Sequence[str]) -> Iterator[Span]:
    for at, word in enumerate(words):
        pair = " ".join(words[at : at + 2])
        is_sign = fuzz.partial_ratio("ciociola", sound_of(word).ljust(8)) >= 85 or normalize(pair) == "chioccio la"
        if is_sign or _MAIL.search(word) or (word.lower() == "punto" and _MAIL.match(pair)):
            start, end = at, at + 1
            while start > max(0, at - MAIL_REACH) and not words[start - 1].endswith(tuple(".!?")):
                start -= 1
            while end < min(len(words), at + MAIL_REACH + 1) and not words[end - 1].endswith(tuple(".!?")):
                end += 1
            yield Span(start, end)
