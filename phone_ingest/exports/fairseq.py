"""fairseq's manifests, which wav2vec 2.0 and HuBERT share: a TSV for each part, and labels on matching lines."""

from collections import Counter
from collections.abc import Sequence

from phone_ingest.exports.parts import Part, Site, audio_path, on_one_line


def write(parts: Sequence[Part], site: Site) -> None:
    for part in parts:
        for item in part.items:
            site.new(f"audio/{audio_path(item['key'], '.flac')}").write_bytes(item["flac"])
        lengths = zip(part.rows["key"].to_pylist(), part.rows["num_samples"].to_pylist(), strict=True)
        files = (f"{audio_path(key, '.flac')}\t{length}" for key, length in lengths)
        site.write_lines(f"{part.name}.tsv", [str(site.final / "audio"), *files])
        if part.is_transcribed:
            _write_labels(part, site)


def _write_labels(part: Part, site: Site) -> None:
    # A bar ends a word in these files.
    sentences = [on_one_line(text.replace("|", " ")) for text in part.rows["normalized"].to_pylist()]
    site.write_lines(f"{part.name}.wrd", sentences)
    site.write_lines(f"{part.name}.ltr", (" ".join(_letters(sentence)) for sentence in sentences))
    if part.is_for_training:
        letters = Counter(letter for sentence in sentences for letter in _letters(sentence))
        site.write_lines("dict.ltr.txt", (f"{letter} {count}" for letter, count in letters.most_common()))


def _letters(sentence: str) -> str:
    return sentence.replace(" ", "|") + "|"
