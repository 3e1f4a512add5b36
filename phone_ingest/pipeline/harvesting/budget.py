"""How much one harvest may take, shared by its sources."""

import threading
from dataclasses import dataclass, field


@dataclass
class Budget:
    hours: float
    limit: int | None = None
    _taken: int = 0
    _hours_taken: float = 0
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def reserve(self, hours: float) -> bool:
        """A first recording is allowed even if it alone is over, or it would block every night."""
        with self._lock:
            if self._taken == self.limit or (self._taken and self._hours_taken + hours > self.hours):
                return False
            self._taken += 1
            self._hours_taken += hours
            return True

    def settle(self, reserved: float, taken: float | None) -> None:
        """Replace an estimate by what was taken, or by nothing."""
        with self._lock:
            self._taken -= taken is None
            self._hours_taken += (taken or 0) - reserved
