import shutil
from itertools import pairwise

import numpy as np
import pytest

from phone_ingest.pipeline.build import build as build_store
from phone_ingest.pipeline.maintaining.audit import lineage, verify
from phone_ingest.pipeline.release import release
from phone_ingest.pipeline.stewarding.targets import Request
from phone_ingest.pipeline.takedown import record_takedown
from phone_ingest.records import Description, Reason, Rights
from phone_ingest.settings import Settings
from phone_ingest.store.store import Store
from tests.material import RATE, Release, everything_in, lines, talk
from tests.text.test_formats import textgrid

# A name, a telephone number and an address are the sentences 1, 3 and 5. The last has a year and a city.
INTERVIEW = ["nicola", "personal"] * 4
VOICES = "sara", "nicola", "emma", "michael"


def heard(store, recording):
    """The numbers of the sentences of which anything is released."""
    spans = [(row["start_s"] * RATE, row["end_s"] * RATE) for row in lineage(Store(str(store))).to_pylist()]
    return {n for n, (a, b, _) in enumerate(recording.turns) if any(min(b, y) - max(a, x) > 800 for x, y in spans)}


@pytest.fixture(scope="module")
def anonymized(tmp_path_factory):
    """Its linguist left out the number, and wrote a placeholder where no recognizer would find a name."""
    root, recording = tmp_path_factory.mktemp("anonymized"), talk(INTERVIEW, gap=0.8)
    texts = [line for pair in zip(lines("nicola"), lines("personal"), strict=False) for line in pair]
    texts[3], texts[4] = "Mi trovi al", texts[4].replace("rifugio", "[nome]")
    path = recording.save(root / "in/Zanardi.wav")
    turns = [(a / RATE, b / RATE, text) for (a, b, _), text in zip(recording.turns, texts, strict=True)]
    path.with_suffix(".TextGrid").write_text(textgrid({"Mario": turns[::2], "Lucia": turns[1::2]}))
    rights = Rights(license="CC0-1.0", creator="The test suite", protection="anonymize")
    build_store(path.parent, str(root / "store"), rights, Description(), Settings())
    return root / "store", recording


@pytest.fixture
def folder(anonymized, tmp_path):
    return shutil.copytree(anonymized[0], tmp_path / "store")


def test_what_is_personal_leaves_audio_and_text_and_the_rest_stays(anonymized):
    store, recording = anonymized
    assert heard(store, recording) == {0, 2, 6, 7}
    released = Release(store)
    public = b"".join(everything_in(store / "public").values()) + repr(released.rows).encode()
    assert [word for word in (b"Zanardi", b"Garibaldi", b"Mario", b"Lucia") if word in public] == []
    assert b"Bologna" in public
    assert released.column("protection") == {"anonymize"}
    assert verify(Store(str(store)), 1) == []


def test_the_lists_apply_to_every_release_without_hearing_anything_again(anonymized, folder, tmp_path):
    (allow := tmp_path / "allow.txt").write_text("Federica Zanardi\n")
    release(store := Store(str(folder)), Settings(allow_list=allow))
    assert heard(folder, anonymized[1]) == {0, 1, 2, 6, 7}

    before = Release(folder)
    (deny := tmp_path / "deny.txt").write_text("orologi\n")
    release(store, Settings(deny_list=deny))
    assert heard(folder, anonymized[1]) == {0, 1, 6, 7}
    assert b"orologi" not in b"".join(everything_in(folder / "public").values())
    assert set((folder / "public/removed.txt").read_text().split()) == before.rows.keys() - Release(folder).rows.keys()
    assert verify(store, 1) == []


def test_a_takedown_of_a_neighbour_frees_nothing_that_the_erased_transcript_protected(anonymized, folder, build):
    store, path = Store(str(folder)), anonymized[0].parent / "in/Zanardi.wav"
    start = anonymized[1].turns[6][0] / RATE
    record_takedown(store, Request(origin=[str(path)], start_s=start + 1, end_s=start + 2), "A steward", "asked to")
    release(store, Settings())
    assert heard(folder, anonymized[1]) == {0, 2, 7}
    assert "olive" not in repr(store.catalogue.analyses.read())
    build(path, description=Description(language="it"), license="CC0-1.0", protection="anonymize")
    assert heard(folder, anonymized[1]) == {0, 2, 7}


def test_verify_finds_a_denied_word_that_is_still_out(folder, phone, tmp_path):
    (deny := tmp_path / "deny.txt").write_text("orologi\n")
    audit = phone("verify", "--store", folder, PHONE_INGEST_DENY_LIST=str(deny))
    assert audit.returncode == 1
    assert "holds personal data or erased audio in 1 sample" in audit.stdout


def test_without_its_model_audio_is_withheld_and_the_message_has_the_fix(phone, tmp_path):
    talk(["sara"] * 2).save(tmp_path / "talk.wav")
    arguments = "build", "talk.wav", "--store", "store", "--license", "CC0-1.0", "--creator", "The test suite"
    result = phone(*arguments, PHONE_INGEST_TAGGER="nobody/tagger", HF_HUB_OFFLINE="1")
    assert result.returncode == 1
    assert "$PHONE_INGEST_MODELS/nobody/tagger/model.safetensors" in result.stderr
    assert Release(tmp_path / "store").rows == {}
    assert phone(*arguments).returncode == 0
    assert Release(tmp_path / "store").column("protection") == {"anonymize"}


def test_fragments_wait_until_they_can_hide_and_then_say_nothing_of_their_origin(build, tmp_path):
    store, made = tmp_path / "store", {}
    for count, voice in enumerate(VOICES[:3], 1):
        recording = talk([voice] * 10)
        made[str(path := recording.save(tmp_path / f"in/{voice}.wav"))] = recording
        turns = [(a / RATE, b / RATE, lines(voice)[n % 6]) for n, (a, b, _) in enumerate(recording.turns)]
        path.with_suffix(".TextGrid").write_text(textgrid({voice: turns}))
        if count == 2:
            waiting = build(path.parent, protection="randomize")
            assert ([notice.reason for notice in waiting.withheld], waiting.hours_out) == ([Reason.UNMIXED] * 2, 0)
    summary, released = build(tmp_path / "in", protection="randomize"), Release(store)
    fragments = lineage(Store(str(store))).to_pylist()

    assert 22 <= len(fragments) <= 28
    assert Reason.RANDOMIZED in summary.hours_lost
    assert not any(a["origin"] == b["origin"] and a["key"] == b["key"] for a, b in pairwise(fragments))
    assert released.column("speaker_id") == released.column("recording_id") == {None}
    for key, row in released.rows.items():
        ours, audio = [fragment for fragment in fragments if fragment["key"] == key], released.audio(key)
        assert 10 * RATE <= len(audio) == row["num_samples"] <= 20 * RATE
        assert len(row["seams"]) == len(ours) - 1 > 0
        assert not any(audio[seam - 3_000 : seam].any() for seam in row["seams"])
        said = []
        for fragment in ours:
            turns, middle = made[fragment["origin"]].turns, (fragment["start_s"] + fragment["end_s"]) / 2 * RATE
            said += [lines(voice)[n % 6] for n, (a, b, voice) in enumerate(turns) if a < middle < b]
        assert sorted(row["text"].split()) == sorted(" ".join(said).split())
    assert verify(Store(str(store)), 1) == []

    # An erased fragment takes its whole sample, whose other fragments are never mixed again.
    gone = fragments[0]
    request = Request(origin=[gone["origin"]], start_s=gone["start_s"] + 0.5, end_s=gone["end_s"] - 0.5)
    record_takedown(Store(str(store)), request, "A steward", "asked to")
    release(Store(str(store)), Settings())
    assert Release(store).rows.keys() == released.rows.keys() - {gone["key"]}
    for number, voice in enumerate(["michael", "personal", "notice"]):
        recording = talk([voice] * 12, gap=0.7 + number / 10)
        turns = [(a / RATE, b / RATE, "parole") for a, b, _ in recording.turns]
        recording.save(tmp_path / f"later/{voice}.wav").with_suffix(".TextGrid").write_text(textgrid({voice: turns}))
    assert build(tmp_path / "later", protection="randomize").hours_out
    again = {(row["origin"], row["start_s"]) for row in lineage(Store(str(store))).to_pylist()}
    assert again.isdisjoint((row["origin"], row["start_s"]) for row in fragments if row["key"] == gone["key"])


def test_a_run_with_no_pause_is_cut_into_fragments_of_six_seconds(build, tmp_path):
    for voice in VOICES[:3]:
        talk([voice] * 12, gap=-0.15).save(tmp_path / f"in/{voice}.wav")
    talk(["michael"] * 8).save(tmp_path / "in/michael.wav")
    build(tmp_path / "in", protection="randomize")
    lengths = [row["end_s"] - row["start_s"] for row in lineage(Store(str(tmp_path / "store"))).to_pylist()]
    assert max(lengths) <= 6
    assert sum(lengths) > 100


def test_an_agreement_that_asks_for_disguise_takes_the_plain_voice_out_of_every_release(project):
    talk(["sara"] * 2).save(project.folder / "gift/one.wav")
    project.sources["gift"] = {"kind": "donation", "path": "gift", "agreement": "gift"}
    project.agree("gift", distribution=False)
    project.harvest()
    plain = project.release("internal")
    project.agree("gift", distribution=False, disguise=True)
    changed = project.release("internal")
    assert (plain.column("disguised"), changed.column("disguised")) == ({False}, {True})
    assert Release(project.folder / "store", "internal", "releases/000001.json").rows == {}
    before, after = (
        found.audio(max(found.rows, key=lambda k: found.rows[k]["num_samples"])) for found in (plain, changed)
    )
    assert np.corrcoef(before, after)[0, 1] < 0.8
