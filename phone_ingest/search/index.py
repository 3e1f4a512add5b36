"""The index: each recording's spellings and sounds as plain text, which is scanned and never sorted."""

from functools import cache

import pyarrow as pa
import pyarrow.compute as pc

from phone_ingest.records import IndexEntry, Wording
from phone_ingest.search.query import Query
from phone_ingest.search.words import runs

_TEXT = pa.large_string()  # Delta Lake gives views, which Arrow cannot search
_SOUNDS = pa.schema({"content": _TEXT, "sounds": _TEXT})


def entry_of(content: str, basis: str, wording: Wording) -> IndexEntry:
    lines = [*runs(wording.written), *runs(wording.heard)]
    return IndexEntry(
        content=content,
        basis=basis,
        unheard_samples=sum(clip.length for clip in wording.unheard),
        spellings="\n".join(f" {' '.join(word.spelt for word in line)} " for line in lines),
        sounds="\n".join(" ".join(word.sound for word in line) for line in lines),
    )


def spelling(query: Query, entries: pa.Table) -> list[str]:
    """The contents that have its very words."""
    # A quoted pattern is faster than Arrow's plain search for a substring.
    has_it = pc.match_substring_regex(entries["spellings"].cast(_TEXT), rf"\Q {' '.join(query.spelt)} \E")
    return [str(content) for content in entries["content"].cast(_TEXT).filter(has_it).to_pylist()]


def sounding(query: Query, entries: pa.Table) -> dict[str, float]:
    """The contents that have words like it, each with the best confidence among those."""
    likeness, best = cache(query.likeness), dict[str, float]()
    for batch in entries.select(_SOUNDS.names).cast(_SOUNDS).to_batches(1_000):
        # Arrow cannot list a pattern's matches, but it can fence them in, and split there.
        parts = pc.split_pattern(pc.replace_substring_regex(batch["sounds"], query.pattern, "\t\\0\t\0"), "\t")
        owners, parts = pc.list_parent_indices(parts), parts.flatten()
        is_match = pc.starts_with(parts[1:], "\0")
        found = batch["content"].take(owners[:-1].filter(is_match)), parts[:-1].filter(is_match)
        for content, sounds in set(zip(*(column.to_pylist() for column in found), strict=True)):
            best[content] = max(best.get(content, 0), likeness(sounds))
    return best
