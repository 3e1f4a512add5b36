"""Why a recording is where it is, from its evidence to its voices."""

from collections import Counter, defaultdict

from phone_ingest.pipeline.judging.standing import Standing
from phone_ingest.pipeline.releasing.samples import people_by_voice, speakers_of
from phone_ingest.pipeline.stewarding.review import select
from phone_ingest.records import Decision, Description, Evidence, Fault, Person, Pool, Protection, Record, Stretch, Text
from phone_ingest.store.store import Store
from phone_ingest.timeline import RATE, overlaps


class Voice(Record):
    number: int
    seconds: float
    person: Person | None
    speaker_ids: list[str]


class Explanation(Record):
    origin: str
    source: str
    pool: Pool | None
    license: str | None
    why: str
    fault: Fault | None
    """What keeps it out of a release, which may not be the gate."""
    protection: Protection
    disguise: bool
    allows_voiceprints: bool
    credit: str
    evidence: tuple[Evidence, ...]
    decisions: tuple[Decision, ...]
    description: Description
    texts: tuple[Text, ...]
    voices: tuple[Voice, ...]
    personal: tuple[Stretch, ...]
    """What anonymizing leaves out."""


def explain(store: Store, target: str) -> list[Explanation]:
    return [explanation_of(store, standing) for standing in select(store, target).standings]


def explanation_of(store: Store, standing: Standing) -> Explanation:
    recording, ruling, voices, removed = standing.recording, standing.ruling, [], []
    for analysis in store.catalogue.analyses.read([recording.content or ""]):
        people, lengths = people_by_voice(standing, analysis), Counter[int]()
        ids = defaultdict[int, set[str]](set)
        for clip, speaker in zip(analysis.clips, speakers_of(store, standing, analysis), strict=True):
            lengths[clip.voice] += clip.end - clip.start
            ids[clip.voice].update(filter(None, [speaker.id]))
        voices += [
            Voice(number=n, seconds=length / RATE, person=people.get(n), speaker_ids=sorted(ids[n]))
            for n, length in sorted(lengths.items())
        ]
        barred = standing.screening.stretches if standing.screening else ()
        removed += [stretch for stretch in analysis.stretches if overlaps(barred, stretch.start, stretch.end)]
    book = [work.text for work in store.catalogue.works.read([recording.description.work or ""]) if work.text]
    return Explanation(
        origin=recording.origin,
        source=recording.source,
        pool=ruling.pool,
        license=ruling.license,
        why=ruling.why,
        fault=standing.fault,
        protection=ruling.protection,
        allows_voiceprints=ruling.allows_voiceprints,
        credit=ruling.credit if ruling.pool else "",
        evidence=recording.evidence,
        decisions=tuple(standing.decisions),
        description=recording.description,
        texts=(*recording.texts, *book),
        voices=tuple(voices),
        personal=tuple(removed),
        disguise=ruling.disguise,
    )
