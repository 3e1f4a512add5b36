import pytest
from hypothesis import given
from hypothesis import strategies as st

from phone_ingest.cli.app import app
from phone_ingest.text.normalize import normalize
from phone_ingest.text.phonemes import UNITS, phones_of, sampa, without_stress
from tests.invented import Invented
from tests.reader.releases import Releases


def test_the_inventories_have_40_and_33_units():
    assert (len(UNITS), len(set(without_stress(UNITS)))) == (40, 33)


@pytest.mark.parametrize(
    ("word", "phones"),
    [
        ("gatto", "g a1 t t o"),
        ("terra", "t E1 r r a"),
        ("faccia", "f a1 tS tS a"),
        ("mezzo", "m E1 dz dz o"),
        ("bagno", "b a1 J o"),
        ("figlio", "f i1 L o"),
        ("pesce", "p e1 S e"),
        ("buono", "b w O1 n o"),
        ("mai", "m a1 i"),
        ("sangue", "s a1 ng g w e"),
        ("invece", "i nf v e1 tS e"),
        ("parlano", "p a1 r l a n o"),
        ("perché", "p e r k e1"),
        ("<mh>", "m"),
        ("<unk>", ""),
    ],
)
def test_pronunciations(word, phones):
    assert " ".join(phones_of(word)) == phones


@given(st.text() | st.text("abcghilnsuzèò'~ ", max_size=300))
def test_any_text_stays_within_the_inventory(text):
    assert {phone for word in (*normalize(text).split(), *text.split()) for phone in phones_of(word)} <= UNITS


def test_transcribed_clips_are_released_with_their_phonemes(tmp_path):
    corpus = Invented(tmp_path)
    corpus.add([0], clips=1, said=["Ho 2 gatti."])
    corpus.add([1], clips=1, text=False)
    corpus.add([2], clips=1, language="en")
    found = {row["text"]: row["sampa"] for row, _ in corpus.release()["train"] if row["sampa"]}
    assert found == {"Ho 2 gatti.": "O1 | d u1 e | g a1 t t i"}


def test_a_lexicon_has_the_words_of_what_has_not_been_taken_down(tmp_path):
    releases = Releases(tmp_path / "store")
    clips = [releases.clip(key=text[:2], text=text, normalized=text) for text in ("il gatto il mare", "rossi")]
    releases.publish(clips, releases.clips(1))
    releases.take_down(["ro"])
    app(["export", "lexicon", str(tmp_path / "out"), "--url", releases.url], standalone_mode=False)
    lexicon = (tmp_path / "out/lexicon.txt").read_text()
    assert lexicon == "".join(f"{word}\t{sampa(word)}\n" for word in ("gatto", "il", "mare"))
    assert "il\t2\n" in (tmp_path / "out/counts.txt").read_text()
