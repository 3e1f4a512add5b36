"""The LJSpeech layout, for speech synthesis: `wavs/<key>.wav`, and `metadata.csv` with bars between its fields."""

import re
from collections.abc import Sequence

from phone_ingest.exports.parts import Part, Site, on_one_line


def write(parts: Sequence[Part], site: Site) -> None:
    """These items have `audio` and its `rate` in place of `flac`."""
    for part in parts:
        lines = []
        for item in part.items:
            site.write_wav(f"wavs/{item['key']}.wav", item["audio"], item["rate"])
            lines.append("|".join([item["key"], _field(item["text"]), _field(item["normalized"])]))
        site.write_lines("metadata.csv" if part.is_for_training else f"metadata_{part.name}.csv", sorted(lines))


def _field(text: str) -> str:
    """Some readers split at bars and some parse CSV, so no escape serves all, and a straight quote could join lines.

    >>> _field('"Sì|no", disse')
    '“Sì no”, disse'
    """
    return re.sub(r'(^|[\s(])"', r"\1“", on_one_line(text.replace("|", " "))).replace('"', "”")
