from datetime import date, timedelta

import pytest
import soundfile

from phone_ingest.errors import PhoneError
from phone_ingest.pipeline import release as releasing
from phone_ingest.pipeline.judging.ledger import Ledger
from phone_ingest.pipeline.maintaining.audit import verify
from phone_ingest.pipeline.stewarding.review import approve, cases_of, listen, name_voice, refuse
from phone_ingest.records import now
from tests.material import RATE, Release, everything_in, talk
from tests.sources.test_clips import two_microphones

SHEET = """file,speaker,sex,age,region,style,transcript
uno.wav,p1,female,34,Sicilia,,testi/primo.txt
sub/perché.wav,p2,male,9,Veneto,dialogue,
sub/perché.wav,p1,female,34,Sicilia,dialogue,
"""


@pytest.fixture
def gift(project):
    folder = project.folder / "gift"
    talk(["sara"] * 2).save(folder / "uno.wav")
    talk(["nicola", "sara"] * 2).save(folder / "sub/perché.wav")
    (folder / "testi").mkdir()
    (folder / "testi/primo.txt").write_text("Parole")
    (folder / "foglio.csv").write_text(SHEET)
    project.sources["secret-school"] = {"kind": "donation", "path": "gift", "agreement": "secret-school"}
    project.agree("secret-school")
    return folder


def cases(project):
    return cases_of(Ledger(project.store))


def publish(project):
    project.release()
    (case,) = cases(project)
    listen(project.store, case.id, project.folder / "sample", "A steward")
    approve(project.store, case.id, "A steward", "nothing personal")
    return project.release()


def people(release):
    return {(row["sex"], row["age_band"], row["region"]) for row in release.rows.values()}


def test_a_sheet_from_italian_excel_gives_the_same_recordings_as_a_clean_one(project, gift):
    assert project.harvest().problems == []
    clean = {origin: standing.recording for origin, standing in project.standings().items()}
    assert project.original(clean[str(gift / "uno.wav")].texts[0]) == b"Parole"
    italian = [
        "Donazione dell'università;;;;;;",
        "File;Parlante;Sesso;Età;Regione;Stile;Trascrizione",
        "UNO.WAV;P1;F;34;SICILIA;;Testi\\Primo.TXT",
        "C:\\Audio\\sub\\PERCHÉ.wav;P2;M;9;veneto;Dialogo;",
        "perché;p1;f;34;sicilia;DIALOGO;",
    ]
    (gift / "foglio.csv").write_text("\n".join(italian), "cp1252", newline="\r\n")
    assert project.harvest().problems == []
    assert {origin: standing.recording for origin, standing in project.standings().items()} == clean


def test_a_row_that_names_a_missing_file_is_reported_and_a_link_out_is_left(project, gift):
    (gift / "foglio.csv").write_text(SHEET + "perso.wav,p3,,,,,\n")
    (gift / "link.wav").symlink_to(talk(["emma"]).save(project.folder / "ours.wav"))
    report = project.harvest()
    assert report.recordings == 2
    assert [(problem.origin.removeprefix(f"{gift}/"), problem.detail[:28]) for problem in report.problems] == [
        ("link.wav", "it is a link to outside the "),
        ("foglio.csv, row 5", "there is no file 'perso.wav'"),
    ]


def test_it_stays_internal_until_a_steward_has_heard_and_approved_it(project, gift):
    project.harvest()
    assert project.release().rows == {}
    internal = project.release("internal").rows
    with pytest.raises(PhoneError, match="hear a sample"):
        approve(project.store, cases(project)[0].id, "A steward", "trust me")
    assert publish(project).rows.keys() == internal.keys()
    assert len(list((project.folder / "sample").glob("*.flac"))) == len(internal)
    assert not any(b"secret-school" in data for data in everything_in(project.folder / "store/public").values())

    talk(["emma"]).save(gift / "later.wav")
    project.harvest()
    assert project.release().rows.keys() == internal.keys()
    assert [len(case.standings) for case in cases(project)] == [1]


def test_a_sample_cut_with_less_protection_than_is_now_asked_for_cannot_be_heard(project, gift):
    project.harvest()
    project.release()
    project.agree("secret-school", protection="both")
    project.harvest()
    with pytest.raises(PhoneError, match="cannot be heard as it would be released"):
        listen(project.store, cases(project)[0].id, project.folder / "sample", "A steward")


def test_attributes_reach_a_voice_only_when_it_is_known_to_be_that_person_s(project, gift):
    project.harvest()
    released = project.release("internal")
    assert people(released) == {("female", "30-44", "Sicilia"), (None, None, None)}
    assert {row["sex"] for row in released.rows.values() if row["style"] == "dialogue"} == {None}

    for voice, person in enumerate(["P2", "p1"]):
        name_voice(project.store, str(gift / "sub/perché.wav"), voice, person, "A steward")
    released = project.release("internal")
    assert people(released) == {("female", "30-44", "Sicilia"), ("male", "0-12", "Veneto")}
    assert len(released.column("speaker_id")) == 2


def test_one_listed_person_is_not_given_the_interviewer_s_voice(project, gift):
    (gift / "foglio.csv").write_text("file,sex\nperché.wav,male\n")
    project.harvest()
    assert project.release("internal").column("sex") == {None}


def test_a_channel_says_whose_voice_it_is(project, gift):
    soundfile.write(gift / "sub/perché.wav", two_microphones(talk(["sara", "nicola", "nicola"]), 0.1), RATE)
    (gift / "foglio.csv").write_text("file,speaker,sex,canale\nperché.wav,a,m,destro\nperché.wav,b,f,1\n")
    project.harvest()
    rows = sorted(
        (row for row in project.release("internal").rows.values() if row["sex"]), key=lambda row: row["num_samples"]
    )
    assert [row["sex"] for row in rows] == ["female", "male"]


def test_an_agreement_that_is_silent_forbids_voiceprints(project, gift):
    agreement = project.folder / "agreements/secret-school.toml"
    agreement.write_text(agreement.read_text().replace("voiceprints = true", ""))
    project.harvest()
    assert project.release("internal").column("speaker_id") == {None}
    assert not (project.folder / "store/private/voiceprints").exists()


@pytest.mark.parametrize(
    "change", ["expires", "no distribution", "no commerce", "out of scope", "deleted", "refused", "contested"]
)
def test_a_right_that_ends_takes_the_audio_out_of_every_retained_release(project, gift, monkeypatch, change):
    project.agree("secret-school", expires=now().date())
    project.harvest()
    assert publish(project).rows
    match change:
        case "expires":
            monkeypatch.setattr("phone_ingest.pipeline.judging.policy.now", lambda: now() + timedelta(1))
        case "no distribution":
            project.agree("secret-school", distribution=False)
        case "no commerce":
            project.agree("secret-school", commercial_use=False, public_license="CC-BY-NC-4.0")
        case "out of scope":
            project.agree("secret-school", scope=[str(gift / "other")])
        case "contested":
            project.agree("parents", scope=["gift"], distribution=False)
        case "deleted":
            (project.folder / "agreements/secret-school.toml").unlink()
        case "refused":
            for origin in project.standings():
                refuse(project.store, origin, "A steward", "a name is said")
    project.release()
    public = project.folder / "store/public"
    assert not any(Release(public.parent, manifest=path).rows for path in public.glob("releases/*"))
    assert not list(public.rglob("*.tar"))
    assert verify(project.store, 1) == []


def test_a_broken_agreement_does_not_hold_up_another_s_withdrawal(project, gift):
    project.harvest()
    publish(project)
    project.agree("secret-school", distribution=False)
    (project.folder / "agreements/broken.toml").write_text("owner =")
    with pytest.raises(PhoneError, match=r"broken\.toml"):
        releasing.release(project.store, project.save())
    assert not list((project.folder / "store/public").rglob("*.tar"))


def test_the_release_follows_the_folder_when_files_are_removed_replaced_or_renamed(project, gift):
    talk(["emma"]).save(gift / "oops.wav")
    project.harvest()
    before = publish(project)
    (gift / "oops.wav").unlink()
    talk(["nicola", "sara"]).save(gift / "sub/perché.wav")
    (gift / "uno.wav").rename(gift / "due.wav")
    (gift / "foglio.csv").write_text("file,age\ndue.wav,70\n")
    assert len(project.harvest().problems) == 3
    after = publish(project)
    assert len(after.column("recording_id")) == 2
    assert len(after.column("recording_id") & before.column("recording_id")) == 1
    assert after.column("age_band") == {"60+", None}


@pytest.mark.parametrize(
    "rows", ["altro/perché.wav,x,m,monologo", "perché.wav,x,m,monologo\n,y,f,", "perché.wav,x,m,monologo"], ids=repr
)
def test_a_doubtful_row_gives_no_voice_its_attributes(project, gift, rows):
    (gift / "foglio.csv").write_text(f"file,speaker,sex,style\n{rows}\n")
    project.harvest()
    assert project.release("internal").column("sex") == {None}


def test_a_build_from_elsewhere_withdraws_no_agreement(project, gift, build):
    project.harvest()
    published = publish(project).rows
    build(talk(["emma"]).save(project.folder / "other/emma.wav"), license=None)
    assert Release(project.folder / "store").rows == published


@pytest.mark.parametrize(
    ("terms", "cause"),
    [
        ({"commercial_use": False}, "CC-BY-4.0 allows commercial use"),
        ({"public_license": "CC-BY-ND-4.0"}, "needs a public_license"),
        ({"expires": "01/02/2030"}, "expires"),
        ({"expiry": date(2030, 1, 1)}, "did you mean expires"),
        ({"owner": " "}, "owner"),
    ],
)
def test_a_wrong_agreement_is_named_before_any_work(project, gift, terms, cause):
    project.agree("secret-school", **terms)
    with pytest.raises(PhoneError, match=f"secret-school.toml: .*{cause}"):
        project.harvest()
    assert not (project.folder / "store").exists()
