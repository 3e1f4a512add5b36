"""The only place where private records become public metadata."""

from collections.abc import Iterator, Sequence

from phone_ingest.pipeline.standing import Standing
from phone_ingest.records import Analysis, Member, Voiceprints
from phone_ingest.release.packing import Piece
from phone_ingest.release.schema import Sample
from phone_ingest.rights.gate import Grant
from phone_ingest.store.store import Store


def pieces_of(store: Store, group: Sequence[Standing]) -> list[Piece]:
    by_content = {standing.recording.content or "": standing for standing in group}
    analyses = store.catalogue.analyses.read(by_content)
    return [piece for analysis in analyses for piece in _pieces(store, by_content[analysis.content], analysis)]


def _pieces(store: Store, standing: Standing, analysis: Analysis) -> Iterator[Piece]:
    recording, grant, edition = standing.recording, standing.verdict, standing.edition
    assert isinstance(grant, Grant)
    assert analysis.bundle
    for clip in analysis.clips:
        key = store.pseudonym("clip", analysis.content, clip.start, clip.end)
        sample = Sample(
            key=key,
            pool=grant.pool,
            num_samples=clip.end - clip.start,
            recording_id=store.pseudonym("recording", analysis.content),
            speaker_id=_speaker_id(store, standing, analysis, clip.voice),
            source=recording.source,
            style=recording.description.style,
            language=recording.description.language,
            license=grant.license,
            protection=standing.rights.protection,
        )
        member = Member(key, recording.id, edition, grant.pool, grant.license, clip.start, clip.end)
        yield Piece(sample, member, analysis.bundle, clip.offset, clip.size)


def _speaker_id(store: Store, standing: Standing, analysis: Analysis, voice: int) -> str | None:
    if speaker := standing.recording.description.speaker:
        return store.pseudonym("speaker", standing.recording.source, speaker)
    if analysis.recipe.voiceprints is Voiceprints.USED:
        return store.pseudonym("voice", analysis.content, voice)
    return None
