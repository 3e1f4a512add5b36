"""Over invented analyses, whose clips last 5 s and follow each other closely."""

import pytest

from phone_ingest.models.whisper_files import BASE
from phone_ingest.pipeline.finding import recognizing
from phone_ingest.pipeline.finding.indexing import index
from phone_ingest.pipeline.finding.keywords import Corpus
from phone_ingest.pipeline.judging.policy import change_denied_at_desk, record_policy
from phone_ingest.pipeline.judging.screening import screen
from phone_ingest.pipeline.maintaining.backup import back_up
from phone_ingest.pipeline.maintaining.upkeep import compact
from phone_ingest.pipeline.release import withdraw
from phone_ingest.pipeline.stewarding.targets import Request
from phone_ingest.pipeline.takedown import record_takedown
from phone_ingest.privacy.lists import Lists
from phone_ingest.records import Finding, Personal, Stretch
from phone_ingest.search.query import Query
from phone_ingest.search.words import as_heard
from phone_ingest.settings import Settings
from phone_ingest.store.heard import write_heard
from phone_ingest.timeline import Span
from tests.invented import LENGTH, Invented
from tests.material import everything_in
from tests.pipeline.test_takedown import traces

SAID = "Prima il treno.", "Poi venne Pellizzari.", "Infine la nebbia."
CLIPS = [Span(n * LENGTH, (n + 1) * LENGTH) for n in range(3)]
FORMS = b"Pellizzari", b"pellizzari", b"PELIZARI", b"pelizari"


@pytest.fixture
def invented(tmp_path):
    return Invented(tmp_path / "store")


def indexed(invented):
    invented.commit()
    screen(invented.store)
    index(screen(invented.store))
    return invented.store


def contexts(store, words):
    return [f"{hit.before} [{hit.words}] {hit.after}".strip() for hit in Corpus.opened(store).find(Query(words)).hits]


def seconds(store):
    return [round(hours * 3600) for _, hours in Corpus.opened(store).coverage]


def heard_on_demand(store, analysis):
    task = recognizing.Task("", analysis.content, analysis.cut, CLIPS, "it", None)
    recognizing._commit(
        store, [(task, [w for text, clip in zip(SAID, CLIPS, strict=True) for w in as_heard(text, clip)])]
    )


def test_the_surest_hits_come_first_and_a_phrase_may_cross_clips(invented):
    invented.add([1], clips=2, said=["Ecco Pelizzari.", "Ancora Pellissari."])
    origin = invented.add([2], clips=3, said=SAID)
    invented.add([3], clips=2, text=False)
    store = indexed(invented)
    first, *others = Corpus.opened(store).find(Query("pellizzari")).hits
    assert (first.origin, first.start_s, first.end_s, first.confidence) == (origin, 5, 10, 1)
    assert [hit.words for hit in others] == ["Pelizzari.", "Pellissari."]
    assert dict(Corpus.opened(store).find(Query("pellizzari"), limit=1)) == {"hits": (first,), "has_more": True}
    assert Corpus.opened(store).find(Query("pellizzari"), least=1).hits == (first,)
    assert contexts(store, "treno poi") == ["Prima il [treno. Poi] venne Pellizzari. Infine la nebbia."]
    assert contexts(store, "x'); DROP TABLE index; -- (.*") == []
    assert seconds(store) == [25, 10, 0]


def test_a_night_adds_its_own_words_and_rewrites_none(invented):
    invented.add([1], clips=3, said=SAID)
    store, before = indexed(invented), everything_in(invented.folder)
    index(screen(store))
    assert everything_in(invented.folder) == before
    invented.add([2], clips=3, said=SAID)
    invented.commit()
    assert seconds(store) == [15, 15, 0]
    index(screen(store))
    assert before.items() <= everything_in(invented.folder).items()
    assert len(contexts(store, "nebbia")) == 2


def test_what_was_heard_to_align_a_text_is_searched_and_is_not_taken_for_a_full_hearing(invented):
    invented.add([1], clips=3, said=SAID)
    analysis = invented._analyses.pop()
    clips = [clip._replace(passage=None) if clip.start else clip for clip in analysis.clips]
    invented._analyses.append(analysis.model_copy(update={"clips": tuple(clips)}))
    heard = {BASE: {CLIPS[0]: ["Prima", "il", "freno"], CLIPS[1]: ["Poi", "venne", "pelizari"]}}
    write_heard(invented.store.objects, analysis.content, "it", heard)
    store = indexed(invented)
    assert (contexts(store, "Pellizzari"), contexts(store, "freno")) == (["Poi venne [pelizari]"], [])
    assert seconds(store) == [5, 10, 0]


@pytest.mark.parametrize("has_text", [True, False], ids=["written", "heard"])
@pytest.mark.parametrize("span", [{}, {"start_s": 6, "end_s": 7}], ids=["whole", "part"])
def test_erased_words_are_not_found_once_that_is_recorded_and_leave_no_trace(invented, tmp_path, has_text, span):
    origin = invented.add([1], clips=3, said=SAID, text=has_text)
    (analysis,), store = invented._analyses, indexed(invented)
    if not has_text:
        heard_on_demand(store, analysis)
    back_up(store, str(tmp_path / "backup"))
    assert contexts(store, "Pellizzari")
    assert traces(tmp_path / "backup", b"PELIZARI")

    record_takedown(store, Request(origin=[origin], **span), "A steward", "asked")
    # The recognizer's word next to the erased ones may be one of them.
    staying = [] if not span else ["Infine la [nebbia.]" if has_text else "la [nebbia.]"]
    assert (contexts(store, "Pellizzari"), contexts(store, "nebbia")) == ([], staying)
    withdraw(store, Settings())
    heard_on_demand(store, analysis)  # a worker that began before it
    assert (contexts(store, "Pellizzari"), contexts(store, "nebbia")) == ([], staying)
    assert traces(tmp_path, *FORMS) == []
    assert seconds(store) == ([0, 0, 0] if not span else [10, 0, 0] if has_text else [0, 10, 0])


def test_a_takedown_by_id_is_of_that_recording_and_not_of_a_later_one_at_its_origin(invented):
    origin = invented.add([1], clips=3, said=SAID)
    invented.add([2], clips=3)
    invented._recordings[1] = invented._recordings[1].model_copy(update={"origin": origin})
    (hit,) = Corpus.opened(store := indexed(invented)).find(Query("Pellizzari")).hits
    record_takedown(store, Request(origin=[hit.recording], start_s=hit.start_s, end_s=hit.end_s), "A steward", "asked")
    assert (contexts(store, "Pellizzari"), contexts(store, "treno")) == ([], ["Prima il [treno.]"])


@pytest.mark.parametrize("has_text", [True, False], ids=["written", "heard"])
def test_redacted_words_are_in_no_hit_from_the_moment_that_a_list_is_recorded(invented, tmp_path, has_text):
    invented.add([1], clips=3, said=SAID, text=has_text, rights={"protection": "anonymize"})
    findings = (), (Finding(Personal.NAME, "Pellizzari"),), ()
    stretches = [Stretch(*clip, text, "", found) for clip, text, found in zip(CLIPS, SAID, findings, strict=True)]
    invented._analyses[0] = invented._analyses[0].model_copy(update={"stretches": tuple(stretches)})
    store = indexed(invented)
    assert [contexts(store, words) for words in ("Pellizzari", "treno infine")] == [[], []]
    assert (contexts(store, "treno"), seconds(store)) == (["Prima il [treno.]"], [10, 0, 0])

    (tmp_path / "deny.txt").write_text("treno")
    record_policy(store, settings := Settings(deny_list=tmp_path / "deny.txt"))
    assert (contexts(store, "treno"), seconds(store)) == ([], [0, 0, 15])
    screen(store)
    assert (contexts(store, "treno"), contexts(store, "nebbia")) == ([], ["Infine la [nebbia.]"])
    earlier = Corpus.opened(store)
    change_denied_at_desk(store, {"nebbia": "A steward"})
    record_policy(store, settings)
    screen(store)
    assert earlier.find(Query("Pellizzari")).hits == ()
    assert (contexts(store, "treno"), contexts(store, "nebbia"), seconds(store)) == ([], [], [0, 0, 0])


def test_audio_that_has_yet_to_be_anonymized_is_not_searched(invented):
    invented.add([1], clips=3, said=SAID)
    (recording,), store = invented._recordings, indexed(invented)
    rights = recording.rights.model_validate(dict(recording.rights) | {"protection": "anonymize"})
    store.catalogue.recordings.put([recording.model_copy(update={"rights": rights})])
    assert (contexts(store, "Pellizzari"), seconds(store)) == ([], [0, 0, 15])


def test_a_name_that_is_glued_to_punctuation_or_parted_by_a_hesitation_is_found_and_can_be_denied(invented):
    said = "Poi disse—Pellizzari.", "La legge Conti/Bianchi.", "Venne mario ehm rossi."
    invented.add([1], clips=3, said=said)
    store, stretches = indexed(invented), [Stretch(*clip, text, "", ()) for clip, text in zip(CLIPS, said, strict=True)]
    for name, stretch in zip(("Pellizzari", "Bianchi", "Mario Rossi"), stretches, strict=True):
        assert len(contexts(store, name)) == 1
        assert Lists(deny=[name]).barred(stretches) == [stretch]


def test_upkeep_indexes_what_a_killed_run_left_and_a_clip_that_loses_its_text_counts_as_unsearched(invented):
    invented.add([1], clips=3, said=SAID)
    invented.commit()
    compact(store := invented.store)
    assert len(contexts(store, "Pellizzari")) == 1
    (old,) = store.catalogue.analyses.read()
    recipe, clips = old.recipe.model_copy(update={"engine": "new"}), [clip._replace(passage=None) for clip in old.clips]
    store.catalogue.analyses.put([old.model_copy(update={"recipe": recipe, "clips": tuple(clips)})])
    compact(store)
    assert (contexts(store, "Pellizzari"), seconds(store)) == ([], [0, 15, 0])
