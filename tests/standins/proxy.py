"""A proxy on loopback in front of the tests' S3 server, which spoils the requests that it is told to."""

import threading
from collections import Counter
from enum import Enum, auto
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit


class Mishap(Enum):
    ERROR = auto()
    DROPPED = auto()
    CUT_BODY = auto()
    LOST_ANSWER = auto()
    """The server has done what was asked."""


class Request(NamedTuple):
    method: str
    path: str
    query: dict
    repeats: int
    """How often the very same was sent before."""


class Proxy(ThreadingHTTPServer):
    def __init__(self, endpoint):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.target = f"http://127.0.0.1:{self.server_port}", urlsplit(endpoint).netloc
        self.choose = lambda request: None
        self.requests, self.spoiled, self.seen = [], [], Counter()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def relay(self):
        proxy, url = self.server, urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        same = self.command, self.path, self.headers.get("Range"), hash(body)
        request = Request(self.command, unquote(url.path), dict(parse_qsl(url.query, True)), proxy.seen[same])
        proxy.seen[same] += 1
        proxy.requests.append(request)
        if mishap := proxy.choose(request):
            proxy.spoiled.append(request)
            self.close_connection = True
        if mishap is Mishap.ERROR:
            self.answer(503, [("Content-Length", "0"), ("Connection", "close")], b"")
        elif mishap is not Mishap.DROPPED:
            status, headers, data = self.forward(body)
            if mishap is not Mishap.LOST_ANSWER:
                self.answer(status, headers, data[: len(data) // 2] if mishap else data)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay  # noqa: N815

    def forward(self, body):
        """With the same Host header, which is signed."""
        connection = HTTPConnection(self.server.target)
        try:
            connection.request(self.command, self.path, body, dict(self.headers))
            data = (answer := connection.getresponse()).read()
        finally:
            connection.close()
        headers = dict(answer.getheaders())
        headers.pop("Transfer-Encoding", None)
        return answer.status, ({"Content-Length": str(len(data))} | headers).items(), data

    def answer(self, status, headers, data):
        self.send_response_only(status)
        for name, value in headers:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)
