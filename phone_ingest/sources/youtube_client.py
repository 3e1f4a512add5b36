"""yt-dlp, set up to be polite, to stay on YouTube's hosts, and to raise our errors."""

import logging
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from yt_dlp import YoutubeDL
from yt_dlp.utils import YoutubeDLError

from phone_ingest.errors import Paused, Transient, Unusable
from phone_ingest.records import Reason, TextKind
from phone_ingest.sources.base import Document
from phone_ingest.sources.limits import MAX_AUDIO_BYTES, check_size, read_document
from phone_ingest.sources.operator import Operator
from phone_ingest.sources.web import FAILURES_IN_AN_OUTAGE, check_host
from phone_ingest.sources.youtube_info import Info, error_from, video_id_in

_DEEPEST_LIST = 3  # a channel, its tabs, their playlists

log = logging.getLogger(__name__)


class _Messages:
    """Errors are also raised, and are reported then."""

    debug = error = staticmethod(log.debug)
    warning = staticmethod(log.warning)


class YouTubeClient(YoutubeDL):  # type: ignore[misc]
    def __init__(self, operator: Operator, hosts: Sequence[str], pace_s: float) -> None:
        self._allowed_hosts, self._operator, self._failures_in_a_row = hosts, operator, Counter[str]()
        # The page's language stays English: yt-dlp finds the licence by its English label.
        options = {
            "allowed_extractors": ["youtube.*"],
            "http_headers": {"From": operator.identity()},  # its own User-Agent is part of what YouTube accepts
            "format": "bestaudio/worst",
            "fixup": "never",
            "skip_unavailable_fragments": False,
            "sleep_interval_requests": pace_s / 16,
            "socket_timeout": operator.timeout_s,
            "retries": operator.attempts - 1,
            "extractor_retries": operator.attempts - 1,
            "progress_hooks": [self._watch_download],
            "logger": _Messages,
            "noprogress": True,
            "color": "never",
        }
        super().__init__(options)

    def urlopen(self, request: Any) -> Any:
        check_host(getattr(request, "url", None) or getattr(request, "full_url", request), self._allowed_hosts)
        response = super().urlopen(request)
        check_host(response.url, self._allowed_hosts)
        return response

    def video_ids(self, url: str, limit: int | None) -> Iterator[str]:
        with self._our_errors("list"):
            yield from islice(self._video_ids({"url": url}, _DEEPEST_LIST), limit)

    def describe(self, url: str) -> Info:
        with self._our_errors("page"):
            info: Info = self.extract_info(url, download=False, process=False)
        return info

    def save_audio(self, info: Info, folder: Path) -> Path:
        # Any other protocol would be handed to a program that knows nothing of our hosts.
        formats = [f for f in info["formats"] if f.get("protocol", "https") in ("http", "https", "http_dash_segments")]
        self.params["outtmpl"]["default"], self.params["paths"] = "audio", {"home": str(folder)}
        with self._our_errors("media"):
            self.process_ie_result(info | {"formats": formats}, download=True)
        if not (folder / "audio").is_file():
            raise Transient("yt-dlp downloaded nothing")
        return folder / "audio"

    def captions(self, kind: TextKind, track: Info, origin: str) -> Document:
        with tempfile.TemporaryDirectory() as folder, self._our_errors("captions"):
            self.dl(f"{folder}/captions", dict(track), subtitle=True)
            return Document(kind, ".vtt", origin, read_document(Path(folder, "captions").open("rb")))

    def _watch_download(self, state: Info) -> None:
        self._operator.confirm_present()
        check_size(state.get("downloaded_bytes") or 0, MAX_AUDIO_BYTES)

    def _video_ids(self, entry: Info, depth: int) -> Iterator[str]:
        if "entries" in entry:
            for inner in entry["entries"]:
                yield from self._video_ids(inner or {}, depth)
        elif video := video_id_in(entry.get("url") or ""):
            yield video
        elif entry.get("url") and depth:
            yield from self._video_ids(self.extract_info(entry["url"], download=False, process=False), depth - 1)

    @contextmanager
    def _our_errors(self, step: str) -> Iterator[None]:
        try:
            yield
        except YoutubeDLError as error:
            ours = error_from(str(error))
            if step == "captions" and "HTTP Error 404" in str(ours):
                raise Unusable(Reason.UNAVAILABLE, str(ours)) from error
            self._failures_in_a_row[step] += isinstance(ours, Transient)
            if self._failures_in_a_row[step] > FAILURES_IN_AN_OUTAGE:
                raise Paused(f"YouTube keeps failing: {ours}") from error
            raise ours from error
        self._failures_in_a_row[step] = 0
