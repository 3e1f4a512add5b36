"""What yt-dlp's YouTube extractors would find. The plugin beside this file hands it to the real yt-dlp."""

from tests.standins.site import as_json

CREATIVE_COMMONS = "Creative Commons Attribution license (reuse allowed)"


class YouTube:
    def __init__(self, site):
        self.site, self.videos = site, {}
        site.pages["/watch"] = lambda query: as_json(self.videos[query["v"]])
        site.pages["/@channel"] = as_json({"entries": [f"{site.url}/@channel/videos"]})
        site.pages["/@channel/videos"] = lambda _: as_json({"entries": [self.url_of(video) for video in self.videos]})
        site.pages["/results"] = self._search

    @property
    def settings(self):
        return {"url": self.site.url, "urls": [f"{self.site.url}/@channel"], "other_hosts": [], "pace_s": 0}

    def url_of(self, video):
        return f"{self.site.url}/watch?v={video}"

    def add(self, name, audio=b"", tracks=(("it", -1),), without=(), **fields):
        """Only a sole or original track holds `audio`. The others are dubs, and of better quality."""
        video, formats = name.ljust(11, "_"), []
        for index, (language, preference) in enumerate(tracks):
            is_original = preference == 10 or len(tracks) == 1
            self.site.pages[f"/media/{video}/{index}"] = audio if is_original else b"a dub"
            formats.append(
                {
                    "format_id": f"251-{index}",
                    "url": f"{self.site.url}/media/{video}/{index}?expire=1&ip=our-address",
                    "ext": "webm",
                    "acodec": "opus",
                    "vcodec": "none",
                    "quality": 2 if is_original else 3,
                    "language": language,
                    "language_preference": preference,
                }
            )
        info = {
            "id": video,
            "title": f"Lezione {name}",
            "license": CREATIVE_COMMONS,
            "channel": "A channel",
            "channel_id": "UC-channel",
            "upload_date": "20260110",
            "duration": 9,
            "live_status": "not_live",
            "formats": formats,
        }
        self.videos[video] = {key: value for key, value in (info | fields).items() if key not in without}
        return self.url_of(video)

    def captions(self, name, query=""):
        self.site.pages[f"/captions/{name}"] = f"WEBVTT\n\n00:00.000 --> 00:01.000\n{name}\n".encode()
        return [{"ext": ext, "url": f"{self.site.url}/captions/{name}?fmt={ext}{query}"} for ext in ("json3", "vtt")]

    def _search(self, query):
        flagged = [video for video, info in self.videos.items() if "license" in info or query.get("sp") != "EgQQATAB"]
        return as_json({"entries": [self.url_of(video) for video in flagged]})
