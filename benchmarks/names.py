"""Scores the name detector on tagged Italian text, as it is written and in lower case.

Usage: python benchmarks/names.py FILE.tsv...

A line holds a token, a tab and a tag such as B-PER. An empty line ends a sentence.
"""

import re
import sys
from pathlib import Path

from phone_ingest.models.tagger import Tagger, tagger_folder
from phone_ingest.privacy.names import name_words
from phone_ingest.settings import Settings

RECORDING = 100  # sentences, about ten minutes of speech

settings = Settings()
tagger = Tagger(tagger_folder(settings.tagger, settings.models).path, "cpu", settings.cores)
for path in map(Path, sys.argv[1:]):
    blocks = path.read_text("utf-8").strip().split("\n\n")
    sentences = [[line.split("\t") for line in block.splitlines()] for block in blocks]
    for name, cased in (("as written", str), ("lower case", str.lower)):
        flagged = {True: [], False: []}
        for start in range(0, len(sentences), RECORDING):
            tokens = [token for sentence in sentences[start : start + RECORDING] for token in sentence]
            # An elided word is written, and removed, with the next.
            words = re.sub(r"(?<=\w['’]) ", "\0", " ".join(cased(text) for text, _ in tokens)).split(" ")
            found = name_words([word.replace("\0", "") for word in words], tagger)
            flags = [index in found for index, word in enumerate(words) for _ in word.split("\0")]
            for (_, tag), is_flagged in zip(tokens, flags, strict=True):
                flagged[tag.endswith("PER")].append(is_flagged)
        persons, others = (sum(flagged[is_person]) / len(flagged[is_person]) for is_person in (True, False))
        print(f"{path.name}, {name}: {persons:.1%} of person tokens found, {others:.1%} of others flagged")
