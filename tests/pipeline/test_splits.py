import json
import shutil
from collections import Counter
from itertools import combinations

import pytest

from phone_ingest.errors import PhoneError
from phone_ingest.pipeline.maintaining.audit import lineage, verify
from phone_ingest.pipeline.maintaining.backup import back_up
from phone_ingest.pipeline.maintaining.restore import restore
from phone_ingest.pipeline.processing.needs import Redo, needs
from phone_ingest.pipeline.release import tag
from phone_ingest.pipeline.splitting.split_report import split_report
from phone_ingest.pipeline.splitting.splits import freeze, redraw
from phone_ingest.pipeline.status import status
from phone_ingest.records import Reason, Rights, now
from phone_ingest.settings import Settings
from phone_ingest.store.store import Store
from tests.invented import Invented, sentence
from tests.material import RATE, Release, encoded, everything_in, lines, talk
from tests.pipeline.test_takedown import take_down
from tests.text.test_formats import textgrid


def assert_disjoint(found):
    for one, other in combinations(found.values(), 2):
        for facet in ("speaker", "work", "origin"):
            assert not {getattr(truth, facet) for _, truth in one} & {getattr(truth, facet) for _, truth in other}
        said = [" ".join(row["text"] or "" for row, _ in side) for side in (one, other)]
        assert not set(said[0].split(". ")) & set(said[1].split(". ")) - {""}
    assert {(row["subset"], row["protection"]) for row, _ in found["dev"] + found["test"]} <= {("transcribed", "none")}


def held_out(found):
    return {row["key"]: (split, row["text"]) for split in ("dev", "test") for row, _ in found[split]}


def grow(world, count):
    draws = world.draws
    for _ in range(count):
        speakers = draws.sample(range(60), draws.choice([1, 1, 1, 2]))
        world.add(
            speakers,
            clips=draws.randint(4, 9),
            work=draws.choice([None, None, f"work {draws.randrange(15)}"]),
            source=draws.choice("ab"),
            named=draws.random() < 0.5,
            text=draws.random() < 0.7,
            said=[sentence(draws.randrange(20))],
            style=draws.choice(["read", "dialogue", None]),
            rights=draws.choice([{}, {}, {}, {"license": None}, {"protection": "randomize"}]),
        )


@pytest.mark.parametrize("seed", range(2))
def test_under_random_growth_splits_stay_disjoint_and_frozen_ones_never_move(tmp_path, seed):
    world = Invented(tmp_path, seed)
    for count in (35, 5, 25):
        grow(world, count)
        assert_disjoint(found := world.release())
        assert all(found[split] for split in ("train", "dev", "test"))
    freeze(world.store, world.store.catalogue.draw(), "A steward")
    frozen = held_out(found)
    for count in (10, 60):
        grow(world, count)
        assert_disjoint(found := world.release())
        assert held_out(found) == frozen

    _, gone = found["test"][0]
    take_down(world.store, origin=[gone.origin])
    left = {row["key"] for row, truth in found["dev"] + found["test"] if truth.origin != gone.origin}
    assert_disjoint(found := world.release())
    assert held_out(found).keys() == left
    accounts = status(world.store)
    assert accounts.hours_in == pytest.approx(accounts.hours_out + sum(accounts.hours_lost.values()))
    assert (Reason.PENDING in accounts.hours_lost, verify(world.store, 1)) == (False, [])


@pytest.fixture
def world(tmp_path):
    """Twenty readers with half a minute each."""
    world = Invented(tmp_path / "store")
    for speaker in range(20):
        world.add([speaker], named=True, work=f"book {speaker}", style="read" if speaker > 2 else "broadcast")
    return world


def test_too_little_is_all_train_and_enough_is_divided_and_balanced(world):
    enough = world.settings
    for too_little in ({}, {"least_hours": 0.1, "least_speakers": 21}):
        world.settings = Settings(splits=too_little)
        assert world.release().keys() == {"train"}
        assert Release(world.folder).manifest["splits"] == "none"
    with pytest.raises(PhoneError, match="no dev or test set to freeze"):
        freeze(world.store, world.store.catalogue.draw(), "A steward")

    redraw(world.store, enough.splits)
    assert not split_report(world.store).is_released
    found, manifest = world.release(), Release(world.folder).manifest
    assert {split: len(rows) for split, rows in found.items()} == {"train": 72, "dev": 24, "test": 24}
    assert (manifest["splits"], manifest["changes"]) == ("provisional", {"added": 0, "removed": 0, "moved": 48})
    shares = split_report(world.store).balance["test"].shares
    assert (shares["Sex"], shares["Region"]) == ({"female": 0.5, "male": 0.5}, {"unknown": 1})
    assert shares["Style"]["broadcast"] >= 0.25
    assert (world.folder / "public/removed.txt").read_text() == ""
    before = everything_in(world.folder)
    world.release()
    assert everything_in(world.folder) == before


def test_what_comes_later_and_shares_anything_with_a_frozen_test_set_is_kept_out_and_listed(world, phone):
    row, test = world.release()["test"][0]
    assert "--yes" in phone("splits", "freeze", "--store", world.folder).stderr
    assert phone("splits", "freeze", "--store", world.folder, "--yes").returncode == 0
    alias = [world.add([test.speaker], source="b", named=True, text=False, heard=heard) for heard in (True, False)]
    expected = {
        world.add([test.speaker], named=True, heard=False): ("speaker", 6),
        world.add([99, test.speaker], source="c", text=False): ("voice", 3),
        world.add([98], work=test.work): ("work", 6),
        world.add([97], said=[f"E disse: {row['text'].lower()}"]): ("sentence", 1),
        **dict.fromkeys(alias, ("speaker", 6)),
    }
    assert_disjoint(found := world.release())
    assert Counter(truth.speaker for _, truth in found["train"] if truth.speaker > 90) == {99: 3, 97: 5}
    report = json.loads(phone("splits", "--store", world.folder, "--json").stdout)
    assert {e["origin"]: (e["shares"], round(e["hours"] * 720)) for e in report["kept_out"]} == expected
    assert Release(world.folder).manifest["splits"] == report["firmness"] == "frozen"

    assert test.origin not in {need.standing.recording.origin for need in needs(world.store, True, redo=Redo())}
    with pytest.raises(PhoneError, match="frozen"):
        redraw(world.store, world.settings.splits)


def test_an_unnamed_interviewer_in_every_recording_leaves_all_in_train(tmp_path):
    world = Invented(tmp_path)
    for guest in range(24):
        world.add([guest, 100], named=True, clips=8)
    assert {split: len(rows) for split, rows in world.release().items()} == {"train": 192}


def restate(world, of, **changes):
    (recording,) = (r for r in world.store.catalogue.recordings.read() if r.origin == of)
    world.store.catalogue.recordings.put([recording.model_copy(update=changes)])
    return recording


def test_provisional_splits_are_drawn_again_when_a_corrected_sheet_would_join_them(world):
    found = world.release()
    (_, dev), (_, test) = found["dev"][0], found["test"][0]
    restate(world, dev.origin, description=restate(world, test.origin).description)
    splits = [{row["speaker_id"] for row, _ in rows} for rows in world.release().values()]
    assert (len(splits), sum(map(len, splits))) == (3, len(set().union(*splits)))


def test_frozen_splits_outlast_a_returning_file_a_wider_right_a_file_saved_again_and_a_restore(world, tmp_path):
    for speaker in range(20, 30):
        world.add([speaker], named=True)
    world.commit()
    catalogue = world.store.catalogue
    catalogue.analyses.put([one.model_copy(update={"audio": one.content}) for one in catalogue.analyses.read()])
    absent, internal, retagged, erased, *_ = dict.fromkeys(truth.origin for _, truth in world.release()["test"])
    restate(world, absent, is_gone=True)
    rights = restate(world, internal, rights=Rights()).rights
    frozen = {row["key"]: row["pool"] for row, _ in world.release()["test"]}
    back_up(world.store, backup := str(tmp_path / "backup"))
    freeze(world.store, catalogue.draw(), "A steward")

    restate(world, absent, is_gone=False)
    restate(world, internal, rights=rights)
    (analysis,) = catalogue.analyses.read([restate(world, retagged).content])
    catalogue.analyses.put([analysis.model_copy(update={"content": "new bytes"})])
    restate(world, retagged, id="saved again", content="new bytes", stated_at=now())
    assert {row["key"]: row["pool"] for row, _ in world.release()["test"]} == frozen

    version = tag(world.store, "v1.0")["public"]
    snapshot = shutil.copytree(backup, tmp_path / "snapshot")
    take_down(world.store, origin=[erased])
    restored = restore(str(snapshot), str(tmp_path / "restored"), world.settings)
    tagged = [
        Release(place, manifest=f"releases/{version:06d}.json") for place in (world.folder, tmp_path / "restored")
    ]
    assert tagged[0].files == tagged[1].files
    assert (restored.catalogue.draw().is_frozen, verify(restored, 1)) == (True, [])


def test_real_voiceprints_keep_test_voices_out_of_train_and_a_reading_that_comes_twice_is_in_one_split(build, tmp_path):
    voices, settings = ("sara", "nicola", "emma", "michael"), {"least_hours": 0, "least_speakers": 3, "share": 0.3}
    for voice in voices:
        reading = talk([voice] * 3)
        turns = [(a / RATE, b / RATE, lines(voice)[n]) for n, (a, b, _) in enumerate(reading.turns)]
        reading.save(tmp_path / f"in/{voice}.wav").with_suffix(".TextGrid").write_text(textgrid({"A": turns}))
        (tmp_path / f"in/{voice}-copy.mp3").write_bytes(encoded(reading.audio, RATE, "mp3", "libmp3lame"))
        later = talk([voice] * 5)
        later.audio = later.audio[later.turns[3][0] - RATE // 4 :]
        later.save(tmp_path / f"in/{voice}-later.wav")
    build(tmp_path / "in", settings=Settings(splits=settings))
    rows, splits = Release(tmp_path / "store").rows, {voice: set() for voice in voices}
    for fragment in lineage(Store(str(tmp_path / "store"))).to_pylist():
        splits[next(v for v in voices if f"/in/{v}" in fragment["origin"])].add(rows[fragment["key"]]["split"])
    assert sorted(map(sorted, splits.values())) == [["dev"], ["test"], ["train"], ["train"]]
