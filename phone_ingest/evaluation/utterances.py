"""Reads files of utterances, as `id words…` or as sclite's `words… (id)`, and matches them to their references."""

import re
import unicodedata
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from phone_ingest.errors import PhoneError, counted
from phone_ingest.textfile import decode_text

_TRN = re.compile(r"(?P<text>.*)\((?P<id>[^\s()]+)\)")
_KEYED = re.compile(r"(?P<id>\S+)(?P<text>.*)")
_ALTERNATIVES = re.compile(r"\{[^{}/]*/[^{}]*\}")
NAMED = 5


@dataclass(frozen=True)
class Utterances:
    path: Path
    texts: dict[str, str]
    repeated: list[str]

    def mismatches(self, expected: Collection[str]) -> dict[str, list[str]]:
        return {
            "missing": [id for id in expected if id not in self.texts],
            "extra": [id for id in self.texts if id not in expected],
            "repeated": self.repeated,
        }

    def warnings(self, expected: Collection[str]) -> Iterator[str]:
        outcomes = {"missing": "counted as deleted", "extra": "not scored", "repeated": "scored by the first line"}
        for kind, ids in self.mismatches(expected).items():
            if ids:
                named = ", ".join(ids[:NAMED] + ["…"] * (len(ids) > NAMED))
                yield f"{self.path}: {counted(len(ids), f'{kind} id')}, {outcomes[kind]}: {named}"


def read_utterances(path: Path) -> Utterances:
    # Files that were joined end to end have byte-order marks inside.
    content = unicodedata.normalize("NFC", decode_text(path.read_bytes())).replace("\ufeff", "").rstrip("\x1a")
    if "\0" in content or "\x1b" in content:
        raise PhoneError(f"{path} is not plain text: save it as UTF-8, with no NULs or colour codes")
    numbered = enumerate(map(str.strip, content.split("\n")), 1)
    lines = {number: line for number, line in numbered if line and not line.startswith(";;")}
    # A remark such as "(ride)" may end a line too, but not a different one on most lines.
    endings = {found["id"] for line in lines.values() if (found := _TRN.fullmatch(line))}
    is_trn = path.suffix.lower() == ".trn" or len(endings) > len(lines) / 2
    texts, repeated = dict[str, str](), dict[str, None]()
    for number, line in lines.items():
        if not (found := (_TRN if is_trn else _KEYED).fullmatch(line)):
            raise PhoneError(f"{path}, line {number}: every line of a trn file must end in its (id)")
        if _ALTERNATIVES.search(line):
            raise PhoneError(f"{path}, line {number}: sclite's {{ a / b }} is not supported, so write one of them")
        if re.search(r"""^["']|[,;]""", found["id"]) and not is_trn:
            raise PhoneError(f"{path}, line {number} looks like CSV: put a space or a tab after the id, and no quotes")
        if found["id"] in texts:
            repeated[found["id"]] = None
        texts.setdefault(found["id"], found["text"])
    return Utterances(path, texts, list(repeated))
