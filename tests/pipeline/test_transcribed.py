import random

import pytest

from phone_ingest.pipeline.maintaining.audit import lineage
from phone_ingest.pipeline.processing.listening import Listening
from phone_ingest.records import Brief, Description, Person, Reason
from phone_ingest.settings import Settings
from phone_ingest.speech import pauses
from phone_ingest.speech.cutting import Cutting
from phone_ingest.speech.hearing import Batch, Spoken
from phone_ingest.speech.machine_text import is_believable
from phone_ingest.store.store import Store
from phone_ingest.text.normalize import normalize
from phone_ingest.timeline import Span
from tests.material import RATE, Release, decoded, lines, talk
from tests.text.test_formats import textgrid


@pytest.fixture
def clips(build, tmp_path):
    """Builds a recording with a transcript. Gives each clip's row, with the numbers of the sentences in it."""

    def run(recording, text=None, suffix=".txt", **options):
        path = recording.save(tmp_path / "in/talk.wav")
        if text is not None:
            path.with_suffix(suffix).write_text(text)
        run.summary, rows = build(path.parent, **options), Release(tmp_path / "store").rows
        found = []
        for fragment in lineage(Store(str(tmp_path / "store"))).to_pylist():
            start, end = fragment["start_s"] * RATE, fragment["end_s"] * RATE
            held = [n for n, (a, b, _) in enumerate(recording.turns) if min(b, end) - max(a, start) > 0.3 * RATE]
            found.append((rows[fragment["key"]], held))
        return found

    return run


def transcribed(found):
    return {n for row, held in found if row["subset"] == "transcribed" for n in held}


def test_a_chapter_is_found_in_its_book_and_only_what_was_said_is_transcribed(clips, tmp_path):
    said = lines("nicola")
    words = " ".join(lines("emma") + lines("michael")).split()
    unread = " ".join(random.Random(0).choices(words, k=20_000))
    other_edition = said[3].replace("autunno", "primavera inoltrata")
    book = [
        unread,
        said[1],
        said[2],
        other_edition,
        "Un paragrafo intero che il lettore ha saltato.",
        *said[4:],
        unread,
    ]
    found = clips(talk(["nicola"] * 6), "\n\n".join(book))

    assert transcribed(found) >= {1, 2, 4, 5}
    assert {n for row, held in found if row["subset"] == "untranscribed" for n in held} == {0, 3}
    release = Release(tmp_path / "store")
    for row, held in found:
        if row["text"]:
            assert row["text"] in " ".join(said[n] for n in held)
            assert (
                release.files[f"{row['key']}.txt"].decode() == row["text"] == " ".join(w["text"] for w in row["words"])
            )
            assert (row["normalized"], row["text_origin"]) == (normalize(row["text"]), "transcript")
            assert all(0 <= w["start_s"] <= w["end_s"] <= row["num_samples"] / RATE for w in row["words"])
            assert row["text_score"] > -2
            assert 1 < row["words_per_second"] < 5


@pytest.mark.parametrize(
    "change",
    [lambda w: w[2:], lambda w: [*w[:-2], "."], lambda w: ["Poco", "dopo", *w], lambda w: [*w[:4], *w[6:]]],
    ids=["first words missing", "last words missing", "words added", "words missing within"],
)
def test_a_few_words_too_many_or_too_few_are_noticed(clips, change):
    said = lines("nicola")[:3]
    found = clips(talk(["nicola"] * 3), "\n\n".join([said[0], " ".join(change(said[1].split())), said[2]]))
    assert transcribed(found) >= {0, 2}
    assert all(normalize(row["text"]) in normalize(" ".join(said)) for row, _ in found if row["text"])
    assert all(normalize(said[1]) in row["normalized"] for row, held in found if row["text"] and 1 in held)


def test_subtitles_that_are_late_and_drift_are_placed_by_their_words(clips):
    cues = (f"{n}\n00:00:{12 + 7 * n},000 --> 00:00:{14 + 7 * n},000\n{line}\n" for n, line in enumerate(lines("sara")))
    found = clips(talk(["sara"] * 6), "\n".join(cues), ".srt")
    assert len(transcribed(found)) >= 5
    assert all(row["text"] in " ".join(lines("sara")[n] for n in held) for row, held in found if row["text"])


def test_clips_turns_with_no_times_name_their_voices(clips):
    turns = [lines(voice)[n] for n in range(2) for voice in ("sara", "nicola")]
    text = "\n\n".join(f"p{n % 2 + 1}G#{n}: <sp> {normalize(turn)}" for n, turn in enumerate(turns))
    people = Description(people=[Person(id="A01N-p1", sex="female"), Person(id="A01N-p2", sex="male")])
    found = clips(talk(["sara", "nicola"] * 2), text, description=people)
    assert len(transcribed(found)) >= 3
    assert all(row["sex"] == ["female", "male"][held[0] % 2] for row, held in found)


def test_a_linguist_s_timed_transcript_is_trusted_as_it_is(clips):
    recording = talk(["sara", "nicola", "sara", "nicola"])
    times = [(start / RATE - 0.05, end / RATE + 0.05) for start, end, _ in recording.turns]
    tiers = {
        "Zia": [(*times[0], "ehm vabbuò, mo' ve- vedimmo"), (*times[2], "nun <unclear>")],
        "nonno": [(*times[1], "jamme")],
    }
    found = clips(
        recording, textgrid(tiers, 30), ".TextGrid", description=Description(people=[Person(id="zia", age=70)])
    )
    assert [(row["normalized"], row["age_band"], held) for row, held in found] == [
        ("<ehm> vabbuò mo' ve~ vedimmo", "60+", [0]),
        ("jamme", None, [1]),
        (None, "60+", [2]),
        (None, None, [3]),
    ]


@pytest.mark.parametrize(
    ("text", "suffix", "cause"),
    [
        ("<html>", ".eaf", "not a valid .eaf"),
        (textgrid({"A": [(1, 90, "altro")]}), ".TextGrid", "nothing that is said"),
        (lines("emma")[0], ".txt", "nothing that is said"),
    ],
    ids=["unreadable", "too long", "other words"],
)
def test_a_transcript_that_is_of_no_use_is_named_and_its_audio_stays(clips, text, suffix, cause):
    assert [(row["subset"], held) for row, held in clips(talk(["sara"] * 2), text, suffix)] == [
        ("untranscribed", [0, 1])
    ]
    (remark,) = clips.summary.remarks
    assert cause in remark
    assert f"talk{suffix}" in remark


def test_speech_that_a_timed_transcript_leaves_out_stays_untranscribed(clips):
    recording = talk(["nicola"] * 2)
    start, end, _ = recording.turns[0]
    found = clips(
        recording, textgrid({"A": [(start / RATE, 2, "il treno si fermò"), (2, end / RATE, "xxx")]}, 9), ".TextGrid"
    )
    assert [row["text"] for row, _ in found if row["text"]] == ["il treno si fermò"]
    assert {n for row, held in found if not row["text"] for n in held} == {0, 1}
    assert Reason.NEAR_OTHER_VOICE not in clips.summary.hours_lost


def test_a_transcript_that_arrives_later_is_used(clips):
    recording = talk(["nicola"] * 2)
    assert transcribed(clips(recording)) == set()
    assert transcribed(clips(recording, " ".join(lines("nicola")))) == {0, 1}


def test_recognition_is_stored_and_not_done_twice(engine, tmp_path, monkeypatch):
    objects, briefed = Store(str(tmp_path), create=True).objects, engine.briefed(Brief(has_notices=True))
    with decoded(talk(["notice", "nicola", "nicola"]).save(tmp_path / "talk.wav")) as pcm:
        units = Cutting(engine.diarize(pcm), pauses.measure(pcm), pcm.num_samples).units()
        first = Listening(objects, "content", briefed, pcm, 1).revise(units)
        monkeypatch.delattr(Batch, "transcribe")
        assert Listening(objects, "content", briefed, pcm, 1).revise(units) == first
    assert any(unit.reason for unit in first)
    assert engine.briefed(Brief()).recognizers == {}


def test_librivox_s_notices_are_in_neither_subset(clips):
    recording = talk(["notice", "notice", 1.5, *["nicola"] * 6, 1.5, "notice"])
    found = clips(recording, description=Description(has_notices=True))
    assert {n for _, held in found for n in held} == set(range(2, 8))
    assert Reason.NOTICE in clips.summary.hours_lost


def test_another_language_is_left_out_even_within_a_long_recording(clips):
    recording = talk([*["nicola"] * 18, 3.0, *["english"] * 3, 3.0, "sara"])
    found = clips(recording, description=Description(language="it"))
    assert {n for _, held in found for n in held} == {*range(18), 21}


def test_machine_transcripts_are_opt_in_and_marked(clips):
    settings = Settings(machine_transcripts=True, recognizer="openai/whisper-base")
    found = clips(talk(["nicola"] * 2), settings=settings)
    assert {row["text_origin"] for row, _ in found} == {"machine"}
    assert "treno" in found[0][0]["normalized"]


@pytest.mark.parametrize(
    ("text", "is_fit"),
    [
        ("Il treno si fermò in campagna.", True),
        ("Grazie mille!", False),
        ("Sottotitoli e revisione a cura di QTSS", False),
        ("e poi e poi e poi e poi e poi", False),
        ("[Musica di sottofondo]", False),
        ("Sì.", False),
    ],
)
def test_what_whisper_invents_is_not_believed(text, is_fit):
    assert is_believable([Spoken(word, 0, 0, (-0.1,), True) for word in text.split()], Span(0, 3 * RATE)) == is_fit


def test_a_sentence_s_last_word_does_not_spill_into_the_next_clip(clips):
    said = [lines(voice)[turn // 2] for turn, voice in enumerate(["sara", "nicola"] * 2)]
    found = clips(talk(["sara", "nicola"] * 2), "\n".join(said))
    assert {held[0]: row["text"] for row, held in found} == dict(enumerate(said))
