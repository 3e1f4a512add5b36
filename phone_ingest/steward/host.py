"""What the desk needs of the server that it is mounted in."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from phone_ingest.pipeline.stewarding.targets import Request
from phone_ingest.settings import Settings
from phone_ingest.store.store import Store


class Visitor(NamedTuple):
    name: str
    is_steward: bool


@dataclass(frozen=True)
class Host:
    visitor: Callable[..., Any]
    """A FastAPI dependency that gives the `Visitor`, and refuses anyone who has not logged in."""
    corpus: Callable[[], tuple[Store, Settings]]
    takedown_request: Callable[[str], Request]
    """Of a run that waits for approval."""
    withdraw_soon: Callable[[Visitor], None]
    release_soon: Callable[[Visitor], None]
    ask_takedown: Callable[[Visitor, Request, str], None]
    """Starts a run, with this reason, that waits for approval."""
