"""A web server on loopback that serves what it is given, and misbehaves on request."""

import json
import re
import threading
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit


@dataclass
class Answer:
    body: bytes = b""
    status: int = 200
    headers: dict = field(default_factory=dict)
    breaks_after: int | None = None


@dataclass
class Request:
    path: str
    query: dict
    headers: dict
    at: float
    sent: int = 0


def as_json(value, status=200):
    return Answer(json.dumps(value).encode(), status)


class Site(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.pages = {}  # by path: bytes, an answer, or a function of the query
        self.mishaps = defaultdict(list)  # by path: answers to give first, or byte counts to break off at
        self.requests = []
        self.honours_ranges = True

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def asked_for(self, pattern):
        return [request for request in self.requests if re.search(pattern, request.path)]

    def answer(self, request):
        mishap = self.mishaps[request.path].pop(0) if self.mishaps[request.path] else None
        if isinstance(mishap, Answer):
            return mishap
        page = self.pages.get(request.path, Answer(b"<html>Not found</html>", 404))
        if not isinstance(page, bytes):
            return page(request.query) if callable(page) else page
        wanted = re.fullmatch(r"bytes=(\d+)-\d*", request.headers.get("Range", ""))
        if not (wanted and self.honours_ranges):
            return Answer(page, breaks_after=mishap)
        if (start := int(wanted[1])) >= len(page):
            return Answer(status=416)
        return Answer(page[start:], 206, {"Content-Range": f"bytes {start}-{len(page) - 1}/{len(page)}"}, mishap)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        request = Request(unquote(url.path), dict(parse_qsl(url.query)), dict(self.headers), time.monotonic())
        self.server.requests.append(request)
        answer = self.server.answer(request)
        self.send_response(answer.status)
        for name, value in {"Content-Length": len(answer.body), **answer.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        with suppress(ConnectionError):
            self.wfile.write(answer.body[: answer.breaks_after])

    def log_message(self, *_):
        pass
