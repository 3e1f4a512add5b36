"""A pronunciation lexicon of the selected transcripts, as Kaldi and the Montreal Forced Aligner read one."""

from collections import Counter
from collections.abc import Sequence

from phone_ingest.exports.parts import Part, Site
from phone_ingest.text.phonemes import UNITS, phones_of


def write(parts: Sequence[Part], site: Site) -> None:
    texts = (text for part in parts for chunk in part.rows["normalized"].chunks for text in chunk.to_pylist())
    counts = Counter(word for text in texts for word in text.split())
    spoken = {word: " ".join(phones) for word in sorted(counts) if (phones := phones_of(word))}
    site.write_lines("lexicon.txt", (f"{word}\t{phones}" for word, phones in spoken.items()))
    site.write_lines("counts.txt", (f"{word}\t{counts[word]}" for word in spoken))
    site.write_lines("phones.txt", sorted(UNITS))
