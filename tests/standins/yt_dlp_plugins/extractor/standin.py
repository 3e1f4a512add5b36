from yt_dlp.extractor.common import InfoExtractor


class StandInIE(InfoExtractor):
    IE_NAME = "youtube:standin"
    _VALID_URL = r"http://127\.0\.0\.1:\d+/(?P<id>.+)"

    def _real_extract(self, url):
        page = self._download_json(url, self._match_id(url))
        if "error" in page:
            self.raise_no_formats(page["error"], expected=True)
        if "entries" in page:
            return self.playlist_result(self.url_result(entry) for entry in page["entries"])
        return page
