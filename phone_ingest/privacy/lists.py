"""The steward's deny and allow lists, applied to what was heard and found."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate
from pathlib import Path

from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from phone_ingest.errors import PhoneError
from phone_ingest.records import Finding, Personal, Record, Stretch, digest
from phone_ingest.text.normalize import FILLED_PAUSE, normalize, sound_of, unglued
from phone_ingest.textfile import decode_text

LETTERS_A_SLIP = 7  # an entry may be misheard by one letter in so many
MOST_BYTES = 10**6
_HESITATION = re.compile(rf"\W*(?:{FILLED_PAUSE}|<\w+>)\W*", re.IGNORECASE)


class Lists(Record):
    deny: tuple[str, ...] = ()
    allow: tuple[str, ...] = ()

    @cached_property
    def id(self) -> str:
        return digest(self.deny, self.allow)

    def barred(self, stretches: Sequence[Stretch]) -> list[Stretch]:
        """A denied entry wins over an allowed one."""
        denied = {
            at for words in ([s.heard for s in stretches], [s.written for s in stretches]) for at in self._denied(words)
        }
        return [s for at, s in enumerate(stretches) if at in denied or not all(map(self._allows, s.findings))]

    def _allows(self, finding: Finding) -> bool:
        if not self.allow or finding.kind in (Personal.UNHEARD, Personal.PLACEHOLDER):
            return False
        # By spelling and not by sound: to allow too much is the harm.
        spelt = normalize(finding.text)
        return bool({spelt, re.sub(r"^\w+'", "", spelt)} & self._allowed)

    @cached_property
    def _allowed(self) -> frozenset[str]:
        return frozenset(map(normalize, self.allow))

    def _denied(self, texts: Sequence[str]) -> Iterator[int]:
        """By sound, from the start of a word to the end of one, however it was spelt or split."""
        if not self.deny:
            return
        words = [(at, sound) for at, text in enumerate(texts) for sound in _sounds(text)]
        letters, edges = "".join(sound for _, sound in words), [0, *accumulate(len(sound) for _, sound in words)]
        entries = ["".join(_sounds(entry)) for entry in self.deny]
        for length in set(map(len, entries)):
            slips = length // LETTERS_A_SLIP
            places = [
                (first, last)
                for first, start in enumerate(edges)
                for last in range(
                    bisect_left(edges, start + length - slips), bisect_right(edges, start + length + slips)
                )
            ]
            alike = [entry for entry in entries if len(entry) == length]
            said = [letters[edges[first] : edges[last]] for first, last in places]
            for entry in alike:
                for *_, index in process.extract(
                    entry, said, scorer=Levenshtein.distance, score_cutoff=slips, limit=None
                ):
                    first, last = places[index]
                    yield from range(words[first][0], words[last - 1][0] + 1)


def read_list(path: Path) -> tuple[str, ...]:
    """An entry on each line. What follows a # is a comment."""
    try:
        if path.stat().st_size > MOST_BYTES:
            raise PhoneError(f"{path} is over {MOST_BYTES:,} bytes, which is too long for a list")
        text = decode_text(path.read_bytes())
    except OSError as error:
        raise PhoneError(f"cannot read {path}: {error.strerror}") from error
    entries = set()
    for number, line in enumerate(text.splitlines(), 1):
        entry = " ".join(line.partition("#")[0].split()).strip('",; ')
        if re.search(r"[\0,;]|\S\s*\t\s*\S", entry if "\t" not in line else line.partition("#")[0].strip()):
            raise PhoneError(f"{path}, line {number}: write plain text, with one entry on each line")
        if entry and not _sounds(entry):
            raise PhoneError(f"{path}, line {number}: write {entry!r} in Latin letters, as it is said")
        entries.add(entry)
    return tuple(sorted(entries - {""}))


def _sounds(text: str) -> list[str]:
    """Without hesitations, which may fall in the middle of a name."""
    words = (word for word in re.split(r"[\s'’-]+", unglued(text)) if not _HESITATION.fullmatch(word))
    return [sound for word in words if (sound := sound_of(word))]
