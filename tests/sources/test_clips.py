import shutil

import numpy as np
import pytest
import soundfile

from phone_ingest.pipeline.maintaining.audit import lineage
from phone_ingest.records import Person
from tests.material import RATE, Talk, talk

HEADER = """TEXT_inf.

MAT:    mt

SPEAKERS_inf.

INp1:   X. Y., F, 22, Bergamo, spontaneo, fluente, G>F
INp2:   Z. W., M, 31, Seriate(BG), spontaneo, è fluente, F>G

p1G#1:  parti dal faro
"""


def two_microphones(recording, bleed, gain=1.0):
    """Each voice on its own channel, and faintly on the other."""
    own = [talk_part(recording, voice) for voice in ("sara", "nicola")]
    return np.c_[own[0] + bleed * own[1], gain * (own[1] + bleed * own[0])]


def talk_part(recording, voice):
    part = np.zeros_like(recording.audio)
    for start, end, who in recording.turns:
        part[start:end] = recording.audio[start:end] * (who == voice)
    return part + np.random.default_rng(len(voice)).normal(0, 3e-4, len(part))


@pytest.fixture
def corpus(project):
    root = project.folder / "CLIPS"
    names = [
        "DIALOGICO/BERGAMO/corpus/mt/DGmtA01D.wav",
        "DIALOGICO/BERGAMO/etichettato/DGmtA01D_p1G#1.wav",
        "letto/Bergamo/corpusBg/LFp2A01D.WAV",
        "LETTO/ROMA/etichettato/LFp1B04R_#18.wav",
        "RADIOTELEVISIVO/NAZIONALE/corpus/RDis_01Z.wav",
        "TELEFONICO/BARI/corpus/TL0001.wav",
        "loose/LP1f19bZ.wav",
        "loose/TVdc_02N.wav",
    ]
    for number, name in enumerate(names):
        talk([0.5 + number / 50, "nicola"]).save(root / "made.wav").rename(_made(root / name))
    (root / names[0]).with_suffix(".txt").write_text(HEADER, "latin-1", newline="\r\n")
    project.sources["clips"] = {"path": "CLIPS"}
    return root


def _made(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


@pytest.mark.parametrize("packed_as", [None, "zip", "gztar"])
def test_the_tree_and_the_headers_describe_each_recording(project, corpus, packed_as):
    if packed_as:
        project.sources["clips"]["path"] = shutil.make_archive(project.folder / "packed", packed_as, corpus)
    assert project.harvest().problems == []
    found = {s.recording.description.title: s.recording for s in project.standings().values()}
    assert {title: (r.description.style, r.description.city) for title, r in found.items()} == {
        "DGmtA01D": ("dialogue", "Bergamo"),
        "LFp2A01D": ("read", "Bergamo"),
        "LFp1B04R_#18": ("read", "Roma"),
        "RDis_01Z": ("broadcast", None),
        "LP1f19bZ": ("read", None),
        "TVdc_02N": ("broadcast", "Napoli"),
    }
    second = Person(id="A01D-p2", sex="male", age=31)
    assert found["DGmtA01D"].description.people == (Person(id="A01D-p1", sex="female", age=22), second)
    assert found["LFp2A01D"].description.people == (second,)
    assert project.original(found["DGmtA01D"].texts[0]).decode("latin-1").split() == HEADER.split()

    assert project.harvest().recordings == 0
    project.sources["clips"]["telephone"] = True
    assert project.harvest().recordings == 1


def test_it_is_internal_until_the_agreement_from_init_is_confirmed(project, corpus, phone):
    assert phone("init").returncode == 0
    project.values["non_commercial"] = True
    project.harvest()
    assert project.release().rows == {}
    assert "30-44" in project.release("internal").column("age_band")

    agreement = project.folder / "agreements/clips.toml"
    agreement.write_text(agreement.read_text().replace("= false", "= true", 1).replace('= "anonymize"', '= "none"'))
    release = project.release()
    assert release.column("pool") == {"non-commercial"}
    assert "for commercial use, ask http" in release.credits


@pytest.mark.parametrize(("bleed", "gain"), [(0.0, 1.0), (0.2, 0.3)])
def test_a_dialogue_s_clips_come_from_each_speaker_s_own_channel(project, bleed, gain):
    recording = talk(["sara", "nicola", "nicola", "sara", "nicola", "sara"])
    soundfile.write(path := _made(project.folder / "CLIPS/DGtdB02P.wav"), two_microphones(recording, bleed, gain), RATE)
    project.sources["clips"], project.values["voiceprints"] = {"path": "CLIPS"}, False
    project.harvest()
    release, channels = project.release("internal"), soundfile.read(path, dtype="int16")[0]
    speakers, kept = set(), 0
    for fragment in lineage(project.store).to_pylist():
        start, end = round(fragment["start_s"] * RATE), round(fragment["end_s"] * RATE)
        ((voice, seconds),) = recording.heard_in(start, end).items()
        assert np.array_equal(release.audio(fragment["key"]), channels[start:end, ["sara", "nicola"].index(voice)])
        speakers.add((voice, release.rows[fragment["key"]]["speaker_id"]))
        kept += seconds
    assert len(speakers) == len({speaker for _, speaker in speakers} - {None}) == 2
    assert kept > 0.9 * recording.heard_in(0, len(channels)).total()


def test_channels_that_do_not_separate_are_mixed_and_diarized(project):
    recording = talk(["sara", "nicola"] * 2)
    Talk(two_microphones(recording, 0.9), []).save(project.folder / "CLIPS/DGtdB02P.wav")
    project.sources["clips"] = {"path": "CLIPS"}
    project.harvest()
    assert len(project.release("internal").column("speaker_id")) == 2
    assert [analysis.voices_are_channels for analysis in project.store.catalogue.analyses.read()] == [False]


def test_a_broken_archive_is_named(project, corpus):
    archive = project.folder / "packed.zip"
    shutil.make_archive(project.folder / "packed", "zip", corpus)
    archive.write_bytes(archive.read_bytes()[:5_000])
    project.sources["clips"]["path"] = "packed.zip"
    assert "packed.zip is not a whole zip or tar" in project.harvest().problems[0].detail
