"""What past takedowns keep out. Their receipts name it only by keyed hashes."""

from collections import defaultdict
from collections.abc import Iterator

from phone_ingest.records import Cut, Fault, Reason, Receipt, Recording
from phone_ingest.store.store import Store
from phone_ingest.timeline import Span, merged


def ban(store: Store, kind: str, *name: str) -> str:
    return store.pseudonym("ban", kind, *name)


class Tombstones:
    def __init__(self, store: Store | None) -> None:
        self._store = store
        self.receipts = sorted(store.catalogue.takedowns.read_as(Receipt) if store else (), key=lambda r: r.at)
        self._bans = {name: receipt for receipt in reversed(self.receipts) for name in receipt.bans}
        self._cuts = defaultdict[str | None, list[Cut]](list)
        for cut in (cut for receipt in self.receipts for cut in receipt.cuts):
            self._cuts[cut.content].append(cut)
        self.companions = defaultdict[str, set[Span]](set)
        for analysis, start, end in (companion for receipt in self.receipts for companion in receipt.companions):
            self.companions[analysis].add(Span(start, end))

    def banning(self, kind: str, *name: str) -> Receipt | None:
        return self._bans.get(ban(self._store, kind, *name)) if self._store and self._bans else None

    def against(self, recording: Recording) -> Receipt | None:
        """The takedown that rules out all of it."""
        return next(filter(None, (self.banning(*name) for name in _names(self.without_erased_people(recording)))), None)

    def fault(self, recording: Recording) -> Fault | None:
        if not (receipt := self.against(recording)):
            return None
        return Fault(
            reason=Reason.TAKEN_DOWN, detail=f"it was taken down on {receipt.at:%Y-%m-%d}, receipt {receipt.id}"
        )

    def is_cut(self, content: str | None) -> bool:
        return content in self._cuts

    def erased(self, content: str | None) -> list[Span]:
        """Of an original that stays in part."""
        return merged(span for cut in self._cuts.get(content, ()) for span in cut.spans or ())

    def personal(self, content: str) -> list[Span]:
        return [span for cut in self._cuts.get(content, ()) for span in cut.personal]

    def without_erased_people(self, recording: Recording) -> Recording:
        """A sheet may go on naming someone whose speech has been cut out of the recording."""
        gone = {name for cut in self._cuts.get(recording.content, ()) for name in cut.people}
        if not (gone and self._store):
            return recording
        people = [
            p for p in recording.description.people if ban(self._store, "speaker", recording.source, p.id) not in gone
        ]
        return recording.model_copy(
            update={"description": recording.description.model_copy(update={"people": tuple(people)})}
        )


def _names(recording: Recording) -> Iterator[tuple[str, ...]]:
    yield "origin", recording.origin
    yield from (("speaker", recording.source, person.id) for person in recording.description.people)
    optional = {
        "content": recording.content,
        "channel": recording.description.channel,
        "agreement": recording.rights.agreement,
    }
    yield from ((kind, name) for kind, name in optional.items() if name)
