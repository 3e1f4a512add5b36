"""The person on whose behalf we fetch."""

import threading
import time
from collections import defaultdict
from dataclasses import dataclass, field

from phone_ingest.errors import PhoneError


@dataclass(frozen=True)
class Operator:
    """Who is asking, and how patient they are. Sources that share one also share its pacing."""

    contact: str
    attempts: int = 5
    timeout_s: float = 60
    has_left: threading.Event = field(default_factory=threading.Event)
    _next_turn: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def identity(self) -> str:
        if not self.contact.strip():
            raise PhoneError(
                "set `contact` in phone.toml to your e-mail address or site: services must know who is asking"
            )
        return self.contact.strip()

    def wait_turn(self, host: str, pace_s: float) -> None:
        with self._lock:
            turn = max(time.monotonic(), self._next_turn[host])
            self._next_turn[host] = turn + pace_s
        self.wait(turn - time.monotonic())

    def wait(self, seconds: float) -> None:
        self.has_left.wait(seconds)
        self.confirm_present()

    def confirm_present(self) -> None:
        """Sources run on threads, which Ctrl-C does not reach."""
        if self.has_left.is_set():
            raise KeyboardInterrupt
