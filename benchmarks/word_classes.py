"""The accuracy of word classes against a Universal Dependencies treebank.

Usage: python benchmarks/word_classes.py FILE.conllu

The text is normalized first, as a transcript is, so neither capitals nor punctuation help.
"""

import sys
from collections import Counter
from pathlib import Path

from phone_ingest.evaluation.word_classes import ADJECTIVE, ADVERB, FUNCTION_WORD, NOUN, VERB, word_classes
from phone_ingest.text.normalize import normalize

OPEN = {"NOUN": NOUN, "PROPN": NOUN, "VERB": VERB, "AUX": VERB, "ADJ": ADJECTIVE, "ADV": ADVERB}


def labelled(sentence):
    """A word that the treebank splits, such as "della" or "dirlo", has the class of its first part."""
    whole, last, elided = None, 0, ""
    for id, form, _, tag, *_ in (line.split("\t") for line in sentence.splitlines() if line[:1].isdigit()):
        if "-" in id:
            whole, last = form, int(id.partition("-")[2])
        elif id.isdigit() and (whole or int(id) > last) and tag != "PUNCT":
            form, whole = elided + (whole or form), None
            if not (elided := form if form.endswith("'") and form != "po'" else ""):
                yield from ((word, tag) for word in normalize(form).split())


words, right = Counter(), Counter()
for sentence in Path(sys.argv[1]).read_text("utf-8").split("\n\n"):
    pairs = list(labelled(sentence))
    for (_, tag), found in zip(pairs, word_classes([word for word, _ in pairs]), strict=True):
        if tag not in ("X", "SYM"):
            words[truth := OPEN.get(tag, FUNCTION_WORD)] += 1
            right[truth] += found is truth
for name, count in words.most_common():
    print(f"{name}: {right[name] / count:.1%} of {count:,}")
print(f"all: {right.total() / words.total():.1%} of {words.total():,}")
