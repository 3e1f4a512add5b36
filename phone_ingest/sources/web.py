"""A polite, bounded HTTP client: it paces each host, retries, and stays on its source's hosts."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from fnmatch import fnmatchcase
from importlib.metadata import version
from typing import Any, Self, TypeVar
from urllib.parse import urlsplit

import httpx
from tenacity import RetryCallState, Retrying, retry_if_exception_type, stop_after_attempt

from phone_ingest.errors import Paused, PhoneError, Transient, one_line
from phone_ingest.records import now
from phone_ingest.sources.limits import MAX_TEXT_BYTES
from phone_ingest.sources.operator import Operator

T = TypeVar("T")
LONGEST_WAIT_S = 120  # a server that asks for more gets it, as a pause of the source
FAILURES_IN_AN_OUTAGE, OUTAGE_PAUSE_S = 5, 900


class Refused(PhoneError):
    """The server said no, and would again."""

    def __init__(self, url: str, status: int, body: bytes) -> None:
        super().__init__(f"{url} answered {status}")
        self.status, self.body = status, body


class _Throttled(Transient):
    def __init__(self, url: str, wait_s: float) -> None:
        super().__init__(f"{url} asks us to slow down")
        self.wait_s = wait_s


def check_host(url: str, allowed: Iterable[str]) -> None:
    """`allowed` holds URLs, whose host may begin with `*.`. Scheme and port must match too."""
    asked = urlsplit(url)
    for pattern in map(urlsplit, allowed):
        same_door = (asked.scheme, asked.port) == (pattern.scheme, pattern.port)
        if same_door and fnmatchcase(asked.hostname or "", pattern.hostname or "?"):
            return
    raise PhoneError(f"refused a link to {asked.scheme}://{asked.netloc}, which is not among this source's hosts")


class Web:
    def __init__(self, operator: Operator, hosts: Iterable[str], pace_s: float) -> None:
        self._operator, self._hosts, self._pace_s = operator, tuple(hosts), pace_s
        self._failures_in_a_row = 0
        agent = f"phone-ingest/{version('phone-ingest')} ({operator.identity()})"
        self._client = httpx.Client(
            # Byte ranges and size limits count the bytes as they are stored.
            headers={b"User-Agent": agent.encode(), b"Accept-Encoding": b"identity"},
            timeout=operator.timeout_s,
            follow_redirects=True,
            event_hooks={"request": [self._before_each_hop]},
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._client.close()

    def get(self, url: str, **parameters: str | int) -> bytes:
        return self.retrying(lambda: self._get(url, parameters))

    def get_json(self, url: str, **parameters: str | int) -> Any:
        def attempt() -> Any:
            try:
                return json.loads(self._get(url, parameters))
            except ValueError as error:
                raise Transient(f"{url} answered with something other than JSON, as it does in an outage") from error

        return self.retrying(attempt)

    def retrying(self, attempt: Callable[[], T]) -> T:
        def wait_s(state: RetryCallState) -> float:
            asked = getattr(state.outcome and state.outcome.exception(), "wait_s", 0)
            return float(max(asked, self._pace_s * 2**state.attempt_number))

        self._operator.confirm_present()
        stop = stop_after_attempt(self._operator.attempts)
        try:
            result = Retrying(
                self._operator.wait, stop=stop, wait=wait_s, retry=retry_if_exception_type(Transient), reraise=True
            )(attempt)
        except _Throttled as error:
            raise Paused(str(error)) from error
        except Transient as error:
            self._failures_in_a_row += 1
            if self._failures_in_a_row > FAILURES_IN_AN_OUTAGE:
                raise Paused(f"the service seems to be down: {error}", OUTAGE_PAUSE_S) from error
            raise
        self._failures_in_a_row = 0
        return result

    def request(self, url: str, parameters: Mapping[str, str | int], headers: Mapping[str, str]) -> httpx.Response:
        """One attempt. The caller reads and closes the response."""
        try:
            request = self._client.build_request("GET", url, params=parameters or None, headers=headers)
            response = self._client.send(request, stream=True)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise Transient(f"{url}: {one_line(error)}") from error
        if response.is_success:
            return response
        status, wait_s = response.status_code, _retry_after(response)
        body = next(chunks(response), b"")
        response.close()
        if wait_s > LONGEST_WAIT_S:
            raise Paused(f"{url} asks us to stay away", wait_s)
        if status == httpx.codes.TOO_MANY_REQUESTS or wait_s:
            raise _Throttled(url, wait_s)
        if response.is_server_error or status == httpx.codes.REQUEST_TIMEOUT:
            raise Transient(f"{url} answered {status}")
        raise Refused(url, status, body)

    def _get(self, url: str, parameters: Mapping[str, str | int]) -> bytes:
        body = bytearray()
        for chunk in chunks(self.request(url, parameters, {})):
            body += chunk
            if len(body) > MAX_TEXT_BYTES:
                raise PhoneError(f"{url} answered with more than {MAX_TEXT_BYTES >> 20} MB")
        return bytes(body)

    def _before_each_hop(self, request: httpx.Request) -> None:
        check_host(str(request.url), self._hosts)
        self._operator.wait_turn(request.url.host, self._pace_s)


def chunks(response: httpx.Response) -> Iterator[bytes]:
    try:
        yield from response.iter_bytes()
    except httpx.HTTPError as error:
        raise Transient(f"{response.url}: {one_line(error)}") from error
    finally:
        response.close()


def _retry_after(response: httpx.Response) -> float:
    value = response.headers.get("Retry-After", "").strip()
    with suppress(ValueError, TypeError):
        return int(value) if value.isdigit() else max(0, (parsedate_to_datetime(value) - now()).total_seconds())
    return 0
