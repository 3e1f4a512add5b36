"""Brings what a source offers into the store: the original, its texts, and its record."""

import hashlib
import logging
import tempfile
from collections import defaultdict
from functools import cached_property
from pathlib import Path
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc

from phone_ingest.audio.container import check_length
from phone_ingest.audio.probing import prober
from phone_ingest.errors import Unusable
from phone_ingest.pipeline.judging.tombstones import Tombstones
from phone_ingest.records import Reason, Recording, Text, digest, now
from phone_ingest.sources.base import Document, Item
from phone_ingest.sources.folder import open_file, stamp_of
from phone_ingest.sources.limits import MAX_AUDIO_BYTES, check_size
from phone_ingest.store import layout
from phone_ingest.store.arrow import schema_of
from phone_ingest.store.objects import sha256_of
from phone_ingest.store.store import Store
from phone_ingest.timeline import samples

log = logging.getLogger(__name__)


class Known:
    """The recordings that a store has, looked up by where they came from."""

    def __init__(self, store: Store | None) -> None:
        fields = list(Recording.model_fields)
        self._table = store.catalogue.recordings.arrow(fields) if store else schema_of(Recording).empty_table()
        self._rows: dict[str, defaultdict[str | None, list[int]]] = {}
        self.tombstones = Tombstones(store)
        self._started = now()

    def having(self, field: Literal["origin", "content"], value: str | None) -> list[Recording]:
        """Oldest first. A night asks after few of them, so each is made only then."""
        if field not in self._rows:
            index = defaultdict[str | None, list[int]](list)
            for row, found in enumerate(self._table[field].to_pylist()):
                index[found].append(row)
            self._rows[field] = index
        rows = (self._table.slice(row, 1).to_pylist()[0] for row in self._rows[field].get(value, ()) if value)
        return sorted(map(Recording.model_validate, rows), key=lambda recording: recording.added_at)

    def has_fetched(self, origin: str) -> bool:
        return origin in self._fetched

    def of_source(self, name: str) -> pa.Table:
        """What has been fetched from it."""
        return self._table.filter(pc.and_(pc.equal(self._table["source"], name), self._table["content"].is_valid()))

    @cached_property
    def _fetched(self) -> set[str]:
        return set(self._table["origin"].filter(self._table["content"].is_valid()).to_pylist())

    def as_stated(self, item: Item, source: str, kind: str) -> Recording:
        """What the item says today, over whatever has been fetched of it already."""
        fetched = (r for r in self.having("origin", item.origin) if r.stamp == item.stamp and r.content)
        before = next(fetched, None)
        stated = Recording(
            id=digest(item.origin, None),
            source=source,
            kind=kind,
            origin=item.origin,
            stamp=item.stamp,
            content=None,
            expected_samples=samples(item.seconds),
            rights=item.rights,
            description=item.description,
            evidence=item.evidence,
            fault=item.fault,
            added_at=self._started,
            stated_at=self._started,
        )
        return _with_content(stated, before.content, before.expected_samples, before.texts) if before else stated

    def if_changed(self, recording: Recording) -> Recording | None:
        """With the dates and the evidence that it already had, where its rights are as they were."""
        if self.tombstones.banning("origin", recording.origin) or (
            not recording.content and self.tombstones.against(recording)
        ):
            return None
        recording = self.tombstones.without_erased_people(recording)
        versions = self.having("origin", recording.origin)
        if before := next((version for version in versions if version.id == recording.id), None):
            # Saying the same again is news if something else has been said of the same audio since.
            rivals = (*self.having("content", before.content), *versions)
            is_news = any(r.rights != recording.rights and r.stated_at >= before.stated_at for r in rivals)
            kept = ("added_at",) if is_news else ("added_at", "stated_at", "evidence")
            former = {"former_texts": tuple(sorted(before.texts_ever - {text.content for text in recording.texts}))}
            recording = recording.model_copy(update={name: getattr(before, name) for name in kept} | former)
        return None if recording == before else recording


def with_length(item: Item, stated: Recording) -> Recording:
    """The best estimate to be had without fetching. Raises `Unusable` if that already rules it out."""
    if not item.path:
        check_length(item.seconds)
        check_size(item.size, MAX_AUDIO_BYTES)
        return stated
    with open_file(item.path) as file:
        return stated.model_copy(update={"expected_samples": prober.header(file).expected_samples})


def fetch(store: Store, item: Item, stated: Recording, known: Known) -> Recording:
    """A file that is of no use comes back with its fault. Nothing that a takedown erased is stored again."""
    try:
        documents = item.documents()
    except Unusable as error:
        log.warning("Going on without the transcript of %r: %s", item.origin, error)
        documents = []
    try:
        with tempfile.TemporaryDirectory() as folder:
            content, length = _keep_audio(store, item.fetch(Path(folder)), known)
    except Unusable as error:
        return stated.model_copy(update={"fault": error.fault})
    is_cut = known.tombstones.is_cut(content)
    texts = (_text_of(document) if is_cut else keep_text(store, document) for document in documents)
    return _with_content(stated, content, length, tuple(texts))


def keep_text(store: Store, document: Document) -> Text:
    store.objects.write(layout.original((text := _text_of(document)).content), document.data)
    return text


def _text_of(document: Document) -> Text:
    content = hashlib.sha256(document.data).hexdigest()
    return Text(kind=document.kind, suffix=document.suffix, origin=document.origin, content=content)


def _with_content(stated: Recording, content: str | None, length: int, texts: tuple[Text, ...]) -> Recording:
    update = {"id": digest(stated.origin, content), "content": content, "expected_samples": length, "texts": texts}
    return stated.model_copy(update=update)


def _keep_audio(store: Store, path: Path, known: Known) -> tuple[str, int]:
    stamp = stamp_of(path)
    with open_file(path) as file:
        length = prober.header(file).expected_samples
        key = layout.original(content := sha256_of(file))
        # An orphan is written again, which saves it from being swept before its record is committed.
        is_held = known.having("content", content) and store.objects.exists(key)
        if not known.tombstones.is_cut(content) and not is_held:
            store.objects.write(key, file)
            if stamp_of(path) != stamp:
                store.objects.delete([key])
                raise Unusable(Reason.UNREADABLE, "it changed while it was being read: run again when it is complete")
    return content, length
