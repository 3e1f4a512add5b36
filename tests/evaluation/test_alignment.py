import random
import re
import subprocess
from collections import Counter

from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import Levenshtein

from phone_ingest.evaluation.alignment import Counts, align, count
from tests.services import require

WORDS = ["il", "la", "di", "che", "non", "cane", "pane", "casa", "cassa", "mare", "sole", "vento", "dorme", "canta"]
SCLITE_WEIGHTS = (3, 3, 4)  # of an insertion, a deletion and a substitution
sentences = st.lists(st.sampled_from(WORDS[4:9]), max_size=12)


@given(sentences, sentences)
def test_an_alignment_has_every_word_in_order_and_the_same_fewest_errors_as_the_count(said, heard):
    steps = align(said, heard)
    assert [step.reference for step in steps if step.reference is not None] == list(range(len(said)))
    assert [step.hypothesis for step in steps if step.hypothesis is not None] == list(range(len(heard)))
    found = Counter(step.operation for step in steps)
    assert count(said, heard) == tuple(found[name] for name in ("correct", "substitution", "deletion", "insertion"))
    assert count(said, heard).errors == Levenshtein.distance(said, heard)


def misheard(draws, said):
    rate = draws.uniform(0, 0.8)
    for word in said:
        mistakes = [[], [draws.choice(WORDS)], [word, draws.choice(WORDS)]]
        yield from draws.choice(mistakes) if draws.random() < rate else [word]


def test_counts_are_sclites_except_where_its_weights_choose_more_errors(tmp_path):
    require("sctk")
    draws = random.Random(0)
    references = [draws.choices(WORDS, k=draws.randint(1, 25)) for _ in range(1000)]
    pairs = [(said, list(misheard(draws, said))) for said in references]
    for side, name in enumerate(("ref", "hyp")):
        (tmp_path / name).write_text("".join(f"{' '.join(pair[side])} (s_{n})\n" for n, pair in enumerate(pairs)))
    command = ["sctk", "sclite", "-r", "ref", "trn", "-h", "hyp", "trn", "-i", "spu_id", "-o", "pralign", "stdout"]
    printed = subprocess.check_output(command, cwd=tmp_path, text=True)
    scores = re.findall(r"id: \(s_(\d+)\)\nScores: \(#C #S #D #I\) (.*)", printed)
    assert len(scores) == len(pairs)

    differing = 0
    for number, figures in scores:
        pair, theirs = pairs[int(number)], Counts(*map(int, figures.split()))
        if (ours := count(*pair)) != theirs:
            differing += 1
            assert ours.errors < theirs.errors
            cost = 3 * theirs.errors + theirs.substitutions
            assert cost == Levenshtein.distance(*pair, weights=SCLITE_WEIGHTS)
    print(f"{differing} of {len(pairs)} differ")
    assert differing <= 10
