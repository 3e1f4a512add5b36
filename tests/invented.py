"""A store filled with invented analyses whose truth is known, for tests that need many speakers."""

import hashlib
import random
from collections import defaultdict
from functools import cache
from typing import NamedTuple

import numpy as np

from phone_ingest.audio.pcm import to_flac
from phone_ingest.pipeline.maintaining.audit import lineage
from phone_ingest.pipeline.release import release
from phone_ingest.records import (
    Analysis,
    Brief,
    Clip,
    Description,
    Passage,
    Person,
    Protection,
    Quality,
    Recipe,
    Recording,
    Rights,
    Text,
    Turn,
    Word,
    digest,
)
from phone_ingest.settings import Settings
from phone_ingest.speech.clustering import Prints
from phone_ingest.store import layout
from phone_ingest.store.store import Store
from tests.material import RATE, Release

LENGTH = 5 * RATE
SYLLABLES = [consonant + vowel for consonant in "bdflmnprstv" for vowel in "aeiou"]


class Truth(NamedTuple):
    speaker: int
    work: str
    origin: str


@cache
def silence():
    return to_flac(np.zeros(LENGTH, np.int16))


def sentence(number):
    draws = random.Random(number)
    return " ".join("".join(draws.choices(SYLLABLES, k=2)) for _ in range(5)).capitalize() + "."


def voice(speaker, recording):
    own, noise = (np.random.default_rng(seed).normal(size=192) for seed in (speaker, [speaker, recording]))
    return (own + 0.5 * noise).astype("f4")


class Invented:
    def __init__(self, folder, seed=0, **splits):
        self.folder, self.store, self.draws = folder, Store(str(folder), create=True), random.Random(seed)
        self.settings = Settings(splits={"least_hours": 0.1, "least_speakers": 10} | splits)
        self.truths, self._recordings, self._analyses = {}, [], []

    def add(self, speakers, *, clips=6, work=None, source="a", named=False, text=True, heard=True, said=(), **about):
        """A recording in which the speakers take turns. Returns its origin."""
        number, rights = len({truth.origin for truth in self.truths.values()}), about.pop("rights", {})
        origin, content = f"https://example.org/{number}", digest(number) * 2
        texts = [*said, *(sentence(self.draws.random()) for _ in range(clips))]
        made = []
        for n in range(clips):
            start, flac = n * LENGTH, len(silence())
            words = (Word(texts[n], start, start + LENGTH),)
            passage = Passage(text=texts[n], origin="book", score=-0.1, words=words) if text else None
            quality = Quality(5 + speakers[0] % 4 * 10, -23, 0, 8000)
            made.append(Clip(start, start + LENGTH, n % len(speakers), n * flac, flac, quality, passage, LENGTH))
            self.truths[origin, start] = Truth(speakers[n % len(speakers)], work or origin, origin)
        bundle = layout.bundle(content, hashlib.sha256(silence() * clips).hexdigest())
        self.store.objects.write(bundle, silence() * clips)
        if heard:
            prints = Prints.of(np.stack([voice(s, number) for s in speakers]), np.full(len(speakers), 20, "f4"))
            self.store.objects.write(layout.voiceprints(content), prints.to_bytes())

        terms = Rights(**{"license": "CC-BY-4.0", "creator": "The test suite", "allows_voiceprints": heard} | rights)
        book = (Text(kind="book", suffix=".txt", origin=origin, content="0" * 64),) * text
        recipe = Recipe(
            engine="invented",
            models=(),
            voiceprints="used" if heard else "forbidden",
            segmentation="clips",
            ipu_pause_s=0.2,
            brief=Brief(texts=book, protection=Protection(terms.protection)),
        )
        people = [Person(id=f"{source}{s}", sex=["female", "male"][s % 2]) for s in speakers if named]
        description = Description(work=work, people=people, is_solo=len(people) == 1, **about)
        known = {"content": content, "recipe": recipe, "num_samples": clips * LENGTH, "bundle": bundle}
        self._analyses.append(Analysis(**known, clips=made, turns=[Turn(*clip[:3]) for clip in made]))
        place = {"id": digest(origin), "source": source, "kind": "librivox", "origin": origin, "stamp": ""}
        facts = {"content": content, "expected_samples": clips * LENGTH, "texts": book}
        self._recordings.append(Recording(**place, **facts, rights=terms, description=description))
        return origin

    def commit(self):
        self.store.catalogue.recordings.put(self._recordings)
        self.store.catalogue.analyses.put(self._analyses)
        self._recordings, self._analyses = [], []

    def release(self):
        """By split, each fragment's row and truth, from both areas."""
        self.commit()
        release(self.store, self.settings)
        rows, found = Release(self.folder).rows | Release(self.folder, "internal").rows, defaultdict(list)
        for fragment in lineage(self.store).to_pylist():
            row = rows[fragment["key"]]
            found[row["split"]].append((row, self.truths[fragment["origin"], round(fragment["start_s"] * RATE)]))
        return found
