import json

import pytest

from phone_ingest.cli.app import app
from phone_ingest.errors import PhoneError

SAID = "u1 Perché è così?\nu2 Ho 3 cani (ride)\n"


@pytest.fixture
def score(tmp_path, capsys):
    def run(said, heard, *options, as_json=True):
        for name, content in (("ref", said), ("hyp", heard)):
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        arguments = ["score", str(tmp_path / "ref"), str(tmp_path / "hyp"), *options, *["--json"] * as_json]
        app(arguments, standalone_mode=False)
        printed = capsys.readouterr()
        return json.loads(printed.out) if as_json else printed

    return run


def test_both_sides_are_normalized_unless_that_is_turned_off(score):
    heard = "u2 ho tre cani ride\nu1 PERCHÈ è così\n"
    assert score(SAID, heard)["wer"] == score(SAID, heard)["cer"] == 0
    assert score(SAID, heard, "--no-normalize")["substitutions"] == 5


@pytest.mark.parametrize(
    "heard",
    [
        SAID.replace("\n", "\r\n").encode("utf-16"),
        SAID.encode("cp1252"),
        "\ufeffu1\tPerche\u0301 e\u0300 cosi\u0300?\n\n\ufeff u2\xa0Ho 3 cani (ride)",
        ";; a comment\nPerché è così? (u1)\nHo 3 cani (ride) (u2) \n",
    ],
)
def test_files_are_read_however_they_were_saved(score, heard):
    assert score(SAID, heard, "--no-normalize")["wer"] == 0


def test_missing_extra_and_repeated_ids_are_reported(score):
    said, heard = "a uno due\nb tre quattro\nc\na altro\n", "a uno due\na niente\nc ecco\nz sei\n"
    found = score(said, heard)
    assert (found["wer"], found["deletions"], found["insertions"]) == (75, 2, 1)
    assert found["ids"] == {"missing": ["b"], "extra": ["z"], "repeated": ["a"], "repeated_in_reference": ["a"]}
    printed = score(said, heard, as_json=False)
    assert "75.00" in printed.out
    assert "1 missing id, counted as deleted: b" in printed.err
    assert [score(said, "")[rate] for rate in ("wer", "cer", "mer", "wil")] == [100] * 4


@pytest.mark.parametrize(
    ("said", "message"),
    [
        ("", "has no words"),
        ("uno (a)\ndue (b)\ntre\n", "line 3"),
        ("{ uno / due } (a)\n", "not supported"),
        ("a,uno due\n", "CSV"),
        (b"fLaC\0\0\0\x22", "not plain text"),
        ("a \x1b[31muno\x1b[0m\n", "colour codes"),
    ],
)
def test_what_cannot_be_scored_is_refused(score, said, message):
    with pytest.raises(PhoneError, match=message):
        score(said, "a uno\n")


def test_stress_counts_among_40_units_and_not_among_33(score):
    found = score("a papà\n", "a papa\n", "--unit", "phone")["inventories"]
    assert (found["40"]["per"], found["33"]["per"]) == (50, 0)


def test_phones_are_scored_as_they_are_and_silence_only_against_phones(score):
    heard = "a sil k a1 z a | m i1 a sil\n"
    assert score("a casa mia\n", heard, "--unit", "phone")["inventories"]["40"]["per"] == 0
    assert score("a k a1 z a m i1 a\n", heard, "--unit", "phone")["inventories"]["40"]["insertions"] == 2
    with pytest.raises(PhoneError, match="'@' in a is not one of"):
        score("a casa\n", "a k a1 z @\n", "--unit", "phone")


def test_each_class_has_its_share_of_the_errors_and_its_own_rate(score):
    found = score(
        "a ehm hanno un cane e vogliono portarlo in città\n", "a anno un pane e vogliono in città poi\n", "--classes"
    )
    classes = {facet: {k: v for k, v in kinds.items() if v["share"]} for facet, kinds in found["classes"].items()}
    assert {kind: (errors["share"], errors["rate"]) for kind, errors in classes["word_class"].items()} == {
        "noun": (20, 50),
        "verb": (40, 66.67),
        "adverb": (20, None),
        "disfluency": (20, 100),
    }
    assert classes["verbs"]["with clitic"]["rate"] == classes["syllables"]["3"]["wrong"] * 100 == 100
    assert classes["confusion"].keys() == {"homophone", "minimal pair"}
    assert found["classes"]["stress"]["last syllable"]["words"] == found["classes"]["stress"]["earlier"]["words"] == 1
    assert (found["wer"], found["wer_without_disfluencies"]) == (55.56, 50)
