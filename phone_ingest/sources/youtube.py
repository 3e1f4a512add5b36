"""Creative-Commons videos on YouTube, through yt-dlp: channels, playlists, videos and searches."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from functools import partial
from typing import TYPE_CHECKING, ClassVar
from urllib.parse import urlencode

from pydantic import NonNegativeFloat, PositiveInt

from phone_ingest.errors import Paused, PhoneError, Unusable
from phone_ingest.records import Description, Evidence, Protection, Rights
from phone_ingest.settings import Url
from phone_ingest.sources.base import Item, Offer, Offers, Problem, Source, Visit
from phone_ingest.sources.operator import Operator
from phone_ingest.sources.youtube_info import italian_captions, original_italian_formats, rights_of, upload_day

if TYPE_CHECKING:
    from phone_ingest.sources.youtube_client import YouTubeClient

CC_VIDEOS_ONLY = "EgQQATAB"  # the search page's filter, as its URL carries it
_UNFINISHED = ("is_live", "is_upcoming", "post_live")
_EVIDENCE = ("license", "upload_date", "channel", "channel_id", "title", "description")


class YouTube(Source):
    kind: ClassVar[str] = "youtube"

    urls: tuple[Url, ...] = ()
    searches: tuple[str, ...] = ()
    results_per_search: PositiveInt = 500
    protect: Protection = Protection.ANONYMIZE
    url: Url = "https://www.youtube.com"
    other_hosts: tuple[Url, ...] = tuple(
        f"https://{host}" for host in ("youtube.com", "*.youtube.com", "*.googlevideo.com", "youtubei.googleapis.com")
    )
    pace_s: NonNegativeFloat = 12  # between videos: guests get about 300 an hour

    def offers(self, visit: Visit) -> Offers:
        with self._client(visit.operator) as client:
            seen = set()
            for video in self._videos(client, visit):
                if isinstance(video, Problem):
                    yield video
                    continue
                url, day = f"{self.url}/watch?v={video}", visit.memory.get(video)
                outside = day is not None and not visit.scope.has_date(date.fromisoformat(day))
                if video not in seen and not outside and not visit.is_settled(url):
                    seen.add(video)
                    visit.operator.wait_turn("youtube videos", self.pace_s)
                    yield from _offer(client, video, url, visit)

    def check(self, operator: Operator) -> str:
        with self._client(operator) as client:
            for video in client.video_ids(self._search("lezione"), 1):
                info = client.describe(f"{self.url}/watch?v={video}")
                if not info.get("license") or not info.get("formats"):
                    raise PhoneError(f"a Creative-Commons video, {video}, shows no licence or no audio: update yt-dlp")
                return "a search finds Creative-Commons videos, and their licence can be read"
        raise PhoneError("a search found no video: update yt-dlp")

    def _videos(self, client: "YouTubeClient", visit: Visit) -> Iterator[str | Problem]:
        if visit.scope.ids:
            yield from sorted(name for name in visit.scope.ids if re.fullmatch(r"[\w-]{11}", name))
            return
        searches = [(self._search(words), self.results_per_search) for words in self.searches]
        for url, limit in [*((url, None) for url in self.urls), *searches]:
            try:
                yield from client.video_ids(url, limit)
            except Paused:
                raise
            except PhoneError as error:
                yield Problem(url, str(error))

    def _client(self, operator: Operator) -> "YouTubeClient":
        from phone_ingest.sources.youtube_client import YouTubeClient  # yt-dlp is slow to import

        return YouTubeClient(operator, [self.url, *self.other_hosts], self.pace_s)

    def _search(self, words: str) -> str:
        # yt-dlp's own `ytsearch` cannot filter by licence.
        return f"{self.url}/results?{urlencode({'search_query': words, 'sp': CC_VIDEOS_ONLY})}"


def _offer(client: "YouTubeClient", video: str, url: str, visit: Visit) -> Iterator[Offer]:
    item = Item(url, Rights(objection="its licence could not be seen"), Description(), partial(client.save_audio, {}))
    try:
        info = client.describe(url)
        if info.get("live_status") in _UNFINISHED:
            return
        if not visit.scope.has_date(day := upload_day(info)):
            visit.memory[video] = day.isoformat()
            return
        item = replace(
            item,
            rights=rights_of(info, url),
            description=Description(language="it", title=info.get("title"), channel=info.get("channel_id")),
            evidence=(
                Evidence(saw=json.dumps({key: info.get(key) for key in _EVIDENCE}, ensure_ascii=False), where=url),
            ),
            seconds=info.get("duration") or 0,
        )
        formats = original_italian_formats(info)
        yield replace(
            item,
            fetch=partial(client.save_audio, info | {"formats": formats}),
            documents=lambda: [client.captions(kind, track, url) for kind, track in italian_captions(info)],
            size=max((f.get("filesize") or 0 for f in formats if f.get("vcodec") == "none"), default=0),
        )
    except Unusable as error:
        yield replace(item, fault=error.fault)
    except Paused:
        raise
    except PhoneError as error:
        if not re.search("will begin|Premieres in", str(error)):
            yield Problem(url, str(error))
