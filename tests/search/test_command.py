import json

from phone_ingest.models.whisper_files import BASE
from phone_ingest.pipeline.release import release
from phone_ingest.settings import Settings
from phone_ingest.store.store import Store
from tests.material import RATE, everything_in, lines, talk


def test_untranscribed_audio_is_heard_on_demand_and_no_release_changes(build, phone, tmp_path):
    recording, store = talk(["sara", "nicola", "sara"]), tmp_path / "store"
    build(recording.save(tmp_path / "talk.wav"))
    public = everything_in(store / "public")
    before = phone("search", "campagna", "--store", store).stdout
    assert "campagna: 0 hits\nSearched: 0:00:00\nNot searched: 0:00:1" in before

    answer = json.loads(
        phone("search", "--index", "campagna", "--json", "--store", store, PHONE_INGEST_RECOGNIZER=BASE).stdout
    )
    (hit,), (start, end, _) = answer["queries"]["campagna"]["hits"], recording.turns[1]
    assert start + RATE < hit["start_s"] * RATE < hit["end_s"] * RATE < end - RATE / 2
    assert (hit["origin"], hit["source"], answer["hours_unindexed"]) == (str(tmp_path / "talk.wav"), "recognizer", 0)
    release(Store(str(store)), Settings())
    assert everything_in(store / "public") == public

    text = " ".join([*lines("sara")[:2], lines("nicola")[0], "assente"])
    (tmp_path / "said.tsv").write_text(f"file\ttext\ntalk.wav\t{text}\n", "utf-8")
    (tmp_path / "terms.txt").write_text("campagna\nCampagna\nassente\n")
    measured = phone("search", "--terms", "terms.txt", "--reference", "said.tsv", "--store", store).stdout
    assert "By sound: recall 50.0% (1 of 2), precision 100.0%, false alarms 0" in measured
