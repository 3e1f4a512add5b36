"""Finds what a steward means by a path, a URL or a name."""

import os

from phone_ingest.pipeline.judging.ledger import Ledger
from phone_ingest.sources.youtube_info import video_id_in


def name_of(target: str, ledger: Ledger) -> str | None:
    """As the catalogue writes it: a path may be relative, and a video has many URLs."""
    video, path = video_id_in(target), os.path.abspath(target)  # noqa: PTH100
    sql = """
        SELECT DISTINCT name FROM (SELECT unnest([origin, work, source]) AS name FROM entries)
        WHERE name IN ($target, $path) OR contains(name, $video) ORDER BY name
    """
    names = ledger.query(sql, target=target, path=path, video=video)[0].to_pylist()
    spellings = target, path, *(name for name in names if video and video_id_in(name) == video)
    return next((spelling for spelling in spellings if spelling in names), None)
