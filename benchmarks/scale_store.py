"""Generates a store with a whole catalogue and releases, but no audio: its shards are empty files.

A recording lasts six minutes and has 40 clips, 1,100 fingerprint marks and the voiceprints of one or two voices.
Of ten, six are anonymized videos, three are read without a text, and one is transcribed.
One takedown is in its past.
"""

import io
import sys
from collections import defaultdict
from datetime import timedelta
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from phone_ingest.audio.fingerprint import TIME_BITS
from phone_ingest.pipeline.judging.screening import screen
from phone_ingest.pipeline.maintaining.upkeep import compact
from phone_ingest.pipeline.release import release
from phone_ingest.pipeline.splitting.splits import settle
from phone_ingest.pipeline.splitting.voices import gather_voices
from phone_ingest.records import (
    Analysis,
    Area,
    Brief,
    Clip,
    Cut,
    Description,
    Dropped,
    Evidence,
    Finding,
    IndexEntry,
    Member,
    Passage,
    Person,
    Quality,
    Recipe,
    Recording,
    Rights,
    ShardLineage,
    Stretch,
    Takedown,
    Text,
    Turn,
    Word,
    digest,
    losses_of,
    now,
)
from phone_ingest.release.schema import Manifest, Row, Shard
from phone_ingest.release.shelf import RETAINED, Shelf
from phone_ingest.settings import Settings
from phone_ingest.speech.clustering import Prints
from phone_ingest.store import layout
from phone_ingest.store.arrow import schema_of
from phone_ingest.store.store import Store
from phone_ingest.timeline import RATE, Span

CLIPS, CLIP, STEP = 40, 8 * RATE, 9 * RATE
SPANS = [Span(n * STEP, n * STEP + CLIP) for n in range(CLIPS)]
DROPPED = [Dropped(end, start + STEP, "no_speech") for start, end in SPANS]
MARKS, FRAMES, HASHES = 1_100, 22_500, 2**27  # about as many hashes as real speech makes use of
NIGHT, SHARD = 2_000, 3_700  # recordings, clips
FLAC_BYTES = 135_000
VOCABULARY = [a + b + c + d for a in "bdflmnprstv" for b in "aeiou" for c in "cglmnrstvz" for d in "aeio"]


def voice(speaker, draws):
    return np.random.default_rng(speaker).normal(size=192) + draws.normal(0, 0.5, 192)


def generated(number, added_at, folder):
    draws, content = np.random.default_rng([1, number]), digest(number) * 2
    kind, group = ("youtube" if number % 10 < 6 else "librivox"), number // 100
    has_text, is_video = number % 10 == 9, kind == "youtube"
    origin = f"https://example.org/{kind}/{number}"
    texts = [Text(kind="book", suffix=".txt", origin=origin, content=digest(group) * 2)] * has_text
    rights = Rights(
        license="CC-BY-4.0",
        creator=f"Creator {group}",
        title=f"The title of recording {number}",
        link=origin,
        protection="anonymize" if is_video else "none",
    )
    reader = Person(id=f"reader-{group}", sex=["female", "male"][group % 2])
    about = (
        Description(language="it", channel=f"channel-{group}", style="spontaneous")
        if is_video
        else Description(language="it", work=f"book:{group}-{has_text}", people=[reader], is_solo=True, style="read")
    )
    recording = Recording(
        id=digest(origin, content),
        source=kind,
        kind=kind,
        origin=origin,
        stamp="",
        content=content,
        expected_samples=CLIPS * STEP,
        rights=rights,
        description=about,
        evidence=[Evidence(saw="CC-BY-4.0", where=origin)],
        texts=texts,
        added_at=added_at,
    )

    speakers = [2 * group + 1, 10**7 + number] if is_video else [2 * group]
    prints = Prints.of(np.float32([voice(speaker, draws) for speaker in speakers]), np.full(len(speakers), 20, "f4"))
    (folder / layout.voiceprints(content)).write_bytes(prints.to_bytes())
    said = [[VOCABULARY[n] for n in row] for row in draws.integers(len(VOCABULARY), size=(CLIPS, 16)).tolist()]
    quality, clips, stretches = Quality(float(draws.uniform(5, 55)), -23, 0, 8000), [], []
    for n, (span, words) in enumerate(zip(SPANS, said, strict=True)):
        timed = [Word(word, at := span.start + i * 8000, at + 8000) for i, word in enumerate(words * has_text)]
        passage = Passage(text=" ".join(words), origin="book", score=-0.1, words=timed) if has_text else None
        clips.append(Clip(*span, n % len(speakers), n * FLAC_BYTES, FLAC_BYTES, quality, passage, CLIP))
        if is_video:
            stretches.append(Stretch(*span, " ".join(words), "", [Finding("name", words[0])] * (n % 20 == 7)))
    brief = Brief(language="it", texts=texts, protection=rights.protection)
    analysis = Analysis(
        content=content,
        recipe=Recipe(engine="none", models=(), voiceprints="used", segmentation="clips", ipu_pause_s=0.2, brief=brief),
        num_samples=CLIPS * STEP,
        audio=digest("audio", number) * 2,
        bundle=layout.bundle(content, content),
        losses=losses_of(DROPPED),
        clips=clips,
        stretches=stretches,
        turns=[Turn(*clip[:3]) for clip in clips],
        dropped=DROPPED,
        marks=(draws.integers(HASHES, size=MARKS) << TIME_BITS | draws.integers(FRAMES, size=MARKS)).tolist(),
    )
    return recording, analysis


def shard_of(store, kind, members):
    """With its metadata, of which only the columns that are summed are true."""
    subset, split = kind
    sha256 = digest(*(member.key for member in members)) * 2
    url, count, draws = f"shards/open/{subset}/{split}/{sha256}.tar", len(members), np.random.default_rng(0)
    columns = {
        "key": [member.key for member in members],
        "recording_id": [member.recording[:24] for member in members],
        "speaker_id": [member.edition[:24] for member in members],
        "source": ["youtube" if member.protection == "anonymize" else "librivox" for member in members],
        "num_samples": np.full(count, CLIP),
        **{name: draws.uniform(5, 55, count).round(1) for name in ("snr_db", "loudness_lufs")},
        **{name: draws.integers(2**30, size=count) for name in ("offset", "size", "crc32")},
    }
    table = pa.table({f.name: pa.array(columns.get(f.name, pa.nulls(count))).cast(f.type) for f in schema_of(Row)})
    pq.write_table(table, parquet := io.BytesIO(), compression="zstd")
    (shelf := Shelf(store.objects, Area.PUBLIC)).objects.write(shelf.key(url), b"")
    metadata = shelf.add("metadata", parquet.getvalue(), ".parquet")
    sizes = {"nsamples": count, "size": count * FLAC_BYTES, "seconds": count * CLIP / RATE}
    return Shard(url=url, sha256=sha256, pool="open", subset=subset, split=split, metadata=metadata, **sizes)


def packed(store, standings, is_first):
    """One night's shards."""
    by_kind, shards, lineage = defaultdict(list), [], []
    for standing in standings:
        id, terms = standing.recording.id, ("open", "CC-BY-4.0", standing.ruling.protection, False)
        by_kind["transcribed" if standing.has_text else "untranscribed", standing.split] += [
            Member(digest(id, span.start)[:24], id, standing.edition, *terms, *span, CLIP)
            for span in SPANS
            if span not in standing.withheld
        ]
    for kind, members in by_kind.items():
        members.sort()
        for n in range(count := -(-len(members) // SHARD)):
            shards.append(shard := shard_of(store, kind, members[n::count]))
            lineage.append(ShardLineage(url=shard.url, members=members[n::count]))
            if is_first:  # as it was before the takedown
                gone = members[0]._replace(key=digest(shard.url)[:24], recording="erased", edition="erased")
                lineage.append(ShardLineage(url=f"{shard.url}.old", members=[gone, *members[n::count]]))
    store.catalogue.shards.put(lineage)
    return shards


def generate(folder, hours):
    store, count = Store(str(folder), create=True), hours * 10
    catalogue, settings, nights = store.catalogue, Settings(), -(-count // NIGHT)
    (folder / layout.VOICEPRINTS).mkdir()
    for night in range(nights):
        numbers, added_at = range(count)[night * NIGHT :][:NIGHT], now() - timedelta(nights - night)
        recordings, analyses = zip(*(generated(number, added_at, folder) for number in numbers), strict=True)
        catalogue.recordings.put(recordings)
        catalogue.analyses.put(analyses)
        nothing = {"unheard_samples": 0, "spellings": "", "sounds": ""}
        catalogue.index.put([IndexEntry(content=one.content, basis=one.cut, **nothing) for one in analyses])
    cut, marks = Cut(content="0" * 64, num_samples=CLIPS * STEP), [[mark + 2**40 for mark in analyses[0].marks]]
    catalogue.takedowns.put([Takedown(by="a", reason="b", kind="origin", cuts=[cut], marks=marks, finished_at=now())])

    gather_voices(ledger := screen(store))
    ledger, shards = settle(ledger, settings.splits), []
    for night, added_at in enumerate(ledger.values("added_at", "true")):
        shards += packed(store, ledger.where("added_at = $day AND area = 'public'", day=added_at), night == 0)
    shelf = Shelf(store.objects, Area.PUBLIC)
    contents = {"shards": shards, "metadata": [shard.metadata for shard in shards]}
    for version in range(1, RETAINED):
        credits = shelf.add("credits", b"", ".txt")
        shelf.save(Manifest(version=version, created=now(), credits=credits, **contents), as_latest=True)
    release(store, settings)
    compact(store)


if __name__ == "__main__":
    generate(Path(sys.argv[1]), int(sys.argv[2]))
