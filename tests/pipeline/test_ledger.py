"""A stale entry could leave audio out that has lost its right, so the ledger must equal one worked out afresh."""

from datetime import date, timedelta

import pytest

from phone_ingest.pipeline.judging import ledger as ledger_module
from phone_ingest.pipeline.judging import policy
from phone_ingest.pipeline.judging.facts import standings
from phone_ingest.pipeline.judging.ledger import Ledger
from phone_ingest.pipeline.judging.tombstones import ban
from phone_ingest.pipeline.release import release
from phone_ingest.records import (
    Allotment,
    Author,
    Decision,
    Draw,
    Echo,
    Held,
    Rights,
    Screening,
    Takedown,
    Text,
    Work,
    digest,
    now,
)
from phone_ingest.rights.agreements import Agreement
from phone_ingest.rights.gate import Policy
from phone_ingest.store.store import Store
from tests.invented import LENGTH, Invented

CLIP = (0, LENGTH)
WRITERS = [(), (Author(name="A", role="author", died=None),), (Author(name="B", role="author", died=now().year - 70),)]


class Changes:
    """Each changes one kind of fact, for a recording chosen at random."""

    def __init__(self, world, monkeypatch):
        self.store, self.catalogue, self.draws, self.monkeypatch = (
            world.store,
            world.store.catalogue,
            world.draws,
            monkeypatch,
        )

    def one(self):
        recording = self.draws.choice(sorted((r for r in self.catalogue.recordings.read() if r.content), key=str))
        return recording, *self.catalogue.analyses.read([recording.content])

    def restate(self):
        licence = self.draws.choice(["CC0-1.0", "CC-BY-NC-4.0", None])
        rights = Rights(license=licence, creator="C", authors=self.draws.choice(WRITERS))
        self.catalogue.recordings.put([self.one()[0].model_copy(update={"rights": rights})])

    def copy(self):
        self.catalogue.analyses.put([self.one()[1].model_copy(update={"audio": self.one()[1].audio})])

    def echo(self):
        ours, theirs = self.one()[1], self.one()[1]
        for a, b in ((ours, theirs), (theirs, ours)):
            ends = {"analysis": a.id, "other": b.id, "content": a.content, "other_content": b.content}
            self.catalogue.echoes.put([Echo(id=digest(a.id, b.id), clips=[CLIP], **ends)])

    def refuse_unseen(self):
        update = {"id": str(self.draws.random()), "content": None, "added_at": now()}
        self.catalogue.recordings.put([self.one()[0].model_copy(update=update)])

    def decide(self):
        for subject in (recording := self.one()[0]).names:
            for act in ("refused", "lifted"):
                self.catalogue.decisions.put([Decision(subject=subject, act=act, by="s")])
                yield
        voice = {"about": self.catalogue.analyses.read([recording.content])[0].recipe.id, "voice": 0, "person": "p"}
        self.catalogue.decisions.put([Decision(subject=recording.id, act="named_voice", by="s", **voice)])

    def supply_text(self):
        text = Text(kind="book", suffix=".txt", origin="o", content=digest(self.draws.random()))
        self.catalogue.works.put([Work(id=self.one()[0].description.work, text=text)])

    def screen(self):
        for analysis in self.catalogue.analyses.read():
            basis = Screening.basis_of(analysis, policy.lists_of(self.store).id)
            if analysis.recipe.brief.protection.anonymizes:
                self.catalogue.screenings.put(
                    [Screening(content=analysis.content, basis=basis, stretches=[CLIP], clips=[CLIP])]
                )
        yield
        policy.change_denied_at_desk(self.store, {str(self.draws.random()): "s"})

    def split(self):
        analysis = self.one()[1]
        for split in ("dev", "train"):
            kept_out = [(*CLIP, "voice")]
            allotment = Allotment(
                content=analysis.content, analysis=analysis.id, basis="", split=split, kept_out=kept_out
            )
            self.catalogue.allotments.put([allotment])
            yield
        for is_frozen, stays_internal in ((False, False), (False, True), (True, True)):
            held = Held(content=analysis.content, split="dev", clips=[CLIP], stays_internal=stays_internal)
            self.catalogue.put_draw(Draw(held=[held], is_frozen=is_frozen))
            yield

    def agree_and_wait(self):
        terms = {
            "owner": "O",
            "contact": "o@example.org",
            "confirmed": True,
            "distribution": False,
            "commercial_use": False,
        }
        agreement = Agreement(**terms, scope=[self.one()[0].origin], expires=date.today() + timedelta(1))
        self.catalogue.put_note("policy", Policy(non_commercial=True, agreements={"a": agreement}).model_dump_json())
        for days in (3, 400):
            yield
            self.monkeypatch.setattr(policy, "now", lambda days=days: now() + timedelta(days))

    def take_down(self):
        recording = self.one()[0]
        self.catalogue.takedowns.put(
            [Takedown(by="s", reason="r", kind="origin", bans=[ban(self.store, "origin", recording.origin)])]
        )
        yield
        self.catalogue.recordings.delete([recording.id])


def entries(ledger):
    return ledger.query("SELECT * EXCLUDE (basis, revision) FROM entries ORDER BY id").to_pylist()


@pytest.mark.parametrize("seed", range(2))
def test_after_any_change_it_is_as_if_worked_out_afresh(tmp_path, monkeypatch, seed):
    world = Invented(tmp_path, seed)
    for n in range(8):
        rights = {"protection": ["none", "anonymize"][n % 4 == 1], "authors": WRITERS[n % 3]}
        world.add([n], clips=2, work=f"w{n // 2}", source="ab"[n % 2], text=n % 2, rights=rights)
    world.commit()
    world.store.catalogue.analyses.put(
        [a.model_copy(update={"audio": a.content}) for a in world.store.catalogue.analyses.read()]
    )
    changes = Changes(world, monkeypatch)
    script = [changes.copy, changes.echo, changes.echo, changes.refuse_unseen, changes.supply_text, changes.screen]
    script += world.draws.sample(
        [changes.decide, changes.split, changes.agree_and_wait, changes.take_down, *[changes.restate] * 3], 7
    )

    def check():
        kept = entries(Ledger.kept(world.store))
        with monkeypatch.context() as patch:
            patch.setattr(ledger_module, "RULES", "other code")
            assert kept == entries(Ledger(world.store))

    check()
    for change in script:
        for _ in change() or ():
            check()
        check()
    everything = standings(world.store)
    assert [found for one in everything for found in standings(world.store, [one.recording.id])] == everything


def test_a_night_works_out_only_its_own_recordings(tmp_path, monkeypatch):
    world = Invented(tmp_path, least_hours=10)
    for n in range(5):
        world.add([n], clips=1)
    world.release()
    new, asked, entry_of = world.add([9], clips=1), set(), ledger_module.entry_of
    world.commit()
    monkeypatch.setattr(ledger_module, "entry_of", lambda *given: asked.add(given[2].recording.id) or entry_of(*given))
    release(world.store, world.settings)
    assert asked == {digest(new)}


def test_tables_that_are_only_worked_out_are_made_again_when_they_are_damaged(tmp_path):
    world = Invented(tmp_path)
    world.add([0]), world.add([1])
    before = world.release()
    for name in ("ledger", "voices"):
        for path in (tmp_path / "private/catalogue" / name).glob("*.parquet"):
            path.write_bytes(b"damaged")
    world.store = Store(str(tmp_path))
    assert world.release() == before
    catalogue = Store(str(tmp_path)).catalogue
    assert (len(catalogue.ledger.read()), len(catalogue.voices.read())) == (2, 2)


@pytest.mark.parametrize("change", ["fewer", "more"])
def test_a_ledger_with_another_release_s_fields_is_replaced(tmp_path, monkeypatch, change):
    world = Invented(tmp_path)
    world.add([0])
    world.commit()
    table = world.store.catalogue.ledger
    rows = Ledger(world.store).query("FROM entries")
    table.put_rows(rows.drop_columns("title") if change == "fewer" else rows.append_column("old", [[1]]))
    monkeypatch.setattr(ledger_module, "RULES", "newer code")
    Ledger.kept(world.store)
    world.add([1])
    world.commit()
    Ledger.kept(world.store)
    assert len(table.read()) == 2
