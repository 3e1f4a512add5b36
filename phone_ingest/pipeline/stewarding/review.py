"""The steward's part: what waits for a decision, and the record of who decided what, and why."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import NamedTuple

from phone_ingest.errors import PhoneError
from phone_ingest.pipeline.harvesting.intake import keep_text
from phone_ingest.pipeline.judging.ledger import Ledger
from phone_ingest.pipeline.judging.policy import gate_of
from phone_ingest.pipeline.judging.screening import screen
from phone_ingest.pipeline.judging.standing import Standing
from phone_ingest.pipeline.stewarding.names import name_of
from phone_ingest.records import Act, Clip, Decision, Screened, Work, digest
from phone_ingest.sources import books
from phone_ingest.store.store import Store
from phone_ingest.timeline import RATE, Span

SAMPLE_CLIPS = 20


@dataclass(frozen=True)
class Case:
    """Recordings that wait on one question: a book, or what has arrived of a donation."""

    id: str
    subject: str
    question: str
    standings: Sequence[Standing]

    @property
    def title(self) -> str:
        return self.standings[0].recording.rights.title or self.subject


class Selection(NamedTuple):
    standings: Sequence[Standing]
    name: str | None
    """None for a case."""


def cases_of(ledger: Ledger) -> list[Case]:
    groups = defaultdict(list)
    for standing in ledger.where("awaits_review"):
        recording = standing.recording
        groups[recording.description.work or recording.source, standing.ruling.question or ""].append(standing)
    # The id names the very recordings, so that one arriving meanwhile is not approved unseen.
    return [
        Case(digest(question, *sorted(s.recording.id for s in group))[:8], subject, question, group)
        for (subject, question), group in groups.items()
    ]


def select(store: Store, target: str) -> Selection:
    """The recordings of a case, an origin, a work or a source."""
    ledger = Ledger(store)
    if name := name_of(target, ledger):
        return Selection(ledger.where("$name IN (origin, work, source)", name=name), name)
    if case := next((case for case in cases_of(ledger) if case.id == target), None):
        return Selection(case.standings, None)
    raise PhoneError(
        f"no recording, work, source or case is called {target}: name a recording by its path or URL, "
        "and a case by the id that `phone-ingest review` shows now"
    )


def listen(store: Store, target: str, out: Path, by: str) -> list[Path]:
    with store.objects.lock():
        screen(store)
    chosen, written = select(store, target).standings, []
    note_heard(store, chosen, by)
    for standing, clip in sample_of(store, chosen):
        assert standing.outcome
        written.append(out / f"{standing.outcome.content[:8]}-voice-{clip.voice}-at-{clip.start // RATE}s.flac")
        write_clip(store, standing.outcome.bundle or "", clip, written[-1])
    return written


def why_no_sample(chosen: Sequence[Standing]) -> str | None:
    if not (cut := _with_clips(chosen)):
        return "it has no clips until it has been processed"
    fault = next(filter(None, (standing.want_of_protection for standing in cut)), None)
    return f"it cannot be heard as it would be released, since {fault.detail}" if fault else None


def sample_of(store: Store, chosen: Sequence[Standing]) -> list[tuple[Standing, Clip]]:
    """Clips as they would be released, spread over recordings and voices."""
    by_content, by_voice = {s.recording.content or "": s for s in _with_clips(chosen)}, defaultdict(list)
    for analysis in store.catalogue.analyses.read_as(Screened, sorted(by_content)[:SAMPLE_CLIPS]):
        standing = by_content[analysis.content]
        for clip in sorted(analysis.clips, key=lambda clip: clip.start - clip.end):
            if Span(clip.start, clip.end) not in standing.withheld:
                by_voice[analysis.content, clip.voice].append((standing, clip))
    return list(islice(filter(None, chain(*zip_longest(*by_voice.values()))), SAMPLE_CLIPS))


def note_heard(store: Store, chosen: Sequence[Standing], by: str) -> None:
    if obstacle := why_no_sample(chosen):
        raise PhoneError(obstacle)
    # One that gave no clip has nothing to be heard, and is in no case.
    heard = (Decision(subject=s.recording.id, act=Act.HEARD, about=s.ruling.terms, by=by) for s in _with_clips(chosen))
    _record(store, list(heard))


def has_yet_to_hear(standing: Standing, by: str) -> bool:
    heard = any((d.act, d.about, d.by) == (Act.HEARD, standing.ruling.terms, by) for d in standing.decisions)
    return bool(standing.recording.rights.agreement) and not heard


def _with_clips(chosen: Sequence[Standing]) -> list[Standing]:
    return [standing for standing in chosen if standing.outcome and standing.outcome.bundle]


def write_clip(store: Store, bundle: str, clip: Clip, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(store.objects.read(bundle, clip.offset, clip.size))


def refuse(store: Store, target: str, by: str, why: str) -> int:
    """Returns how many recordings it is about. `withdraw` then takes them out."""
    chosen, name = select(store, target)
    names = {name} if name else {s.recording.description.work or s.recording.origin for s in chosen}
    _record(store, [Decision(subject=name, act=Act.REFUSED, by=by, why=_stated(why)) for name in names])
    return len(chosen)


def approve(store: Store, target: str, by: str, why: str) -> int:
    """Lift a refusal of exactly this target, or else answer what waits in it. Takes effect at the next release."""
    chosen, name = select(store, target)
    if name and gate_of(store).refusal_of(name):
        _record(store, [Decision(subject=name, act=Act.LIFTED, by=by, why=_stated(why))])
        return len(chosen)
    if not (chosen := [standing for standing in chosen if standing.awaits_review]):
        raise PhoneError(f"{target} does not wait for approval; `phone-ingest explain` says where it stands")
    if any(has_yet_to_hear(standing, by) for standing in chosen):
        raise PhoneError(f"hear a sample before you approve a donation: phone-ingest review listen {target}")
    why = _stated(why)
    _record(
        store,
        [Decision(subject=s.recording.id, act=Act.APPROVED, about=s.ruling.terms, by=by, why=why) for s in chosen],
    )
    return len(chosen)


def name_voice(store: Store, origin: str, voice: int, person: str, by: str) -> None:
    *_, standing = chosen = select(store, origin).standings
    recording = standing.recording
    if any(other.recording.origin != recording.origin for other in chosen):
        raise PhoneError(f"{origin} is several recordings, each with voices of its own: name one by its origin")
    people = {known.id.casefold(): known.id for known in recording.description.people}
    if person.casefold() not in people:
        raise PhoneError(
            f"{person!r} is not among its speakers: {', '.join(people.values()) or 'its source names none'}"
        )
    analyses = store.catalogue.analyses.read([recording.content or ""])
    if voice not in {clip.voice for analysis in analyses for clip in analysis.clips}:
        raise PhoneError(f"it has no clips of a voice {voice}; `phone-ingest explain` lists its voices")
    decision = Decision(
        subject=recording.id,
        act=Act.NAMED_VOICE,
        about=analyses[0].recipe.id,
        by=by,
        voice=voice,
        person=people[person.casefold()],
    )
    _record(store, [decision])


def supply_text(store: Store, book: str, file: Path, by: str) -> str:
    """Give a work its text, in place of any that was fetched. Returns the work's id."""
    chosen, _ = select(store, f"librivox:{book}" if book.isdigit() else book)
    works = {standing.recording.description.work for standing in chosen}
    if len(works) != 1 or not (work := works.pop()):
        raise PhoneError(f"{book} is not one book")
    text = keep_text(store, books.from_file(file))
    with store.objects.lock():
        store.catalogue.works.put([Work(id=work, text=text, supplied_by=by)])
    return work


def _stated(why: str) -> str:
    if not why.strip():
        raise PhoneError("a decision needs a reason")
    return why


def _record(store: Store, decisions: Sequence[Decision]) -> None:
    with store.objects.lock():
        store.catalogue.decisions.put(decisions)
