"""The GPU as workers see it. One process, the keeper, runs every model on it, and the others send it rows.

So a run pays once for PyTorch, a CUDA context and the weights, and rows from many recordings share a batch.
"""

import multiprocessing
import socket
import threading
import weakref
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from multiprocessing.connection import wait
from typing import Any

import numpy as np

from phone_ingest.errors import PhoneError, Transient
from phone_ingest.models import wire
from phone_ingest.models.keeper import Held, Model, Request, keep


@dataclass(frozen=True)
class Card:
    """It can be sent to worker processes."""

    address: bytes

    def free_bytes(self) -> int:
        """When the keeper started. Raises `PhoneError`, with the cause, if it cannot use the device."""
        return _link(self).open()

    def run(
        self, model: Model, method: str, *columns: Sequence[Any] | np.ndarray | Held, holds: bool = False, **shared: Any
    ) -> Any:
        """A result for each row of the columns, or with `holds` a token for them while they stay on the card."""
        return _link(self).ask(Request(model, method, tuple(shared.items()), columns, holds))


@cache
def own_card(device: str) -> Card:
    """Its keeper starts when first needed, starts again if it dies, and ends with this process."""
    listener = socket.socket(socket.AF_UNIX)
    listener.bind("")  # Linux picks a name, which leaves no file behind
    listener.listen(socket.SOMAXCONN)

    def supervise() -> None:
        while wait([listener]) and threading.main_thread().is_alive():
            keeper = multiprocessing.get_context("spawn").Process(target=keep, args=[listener, device], daemon=True)
            keeper.start()
            keeper.join()

    threading.Thread(target=supervise, daemon=True).start()
    return Card(listener.getsockname())


class _Link:
    def __init__(self, card: Card) -> None:
        self._address, self._lock = card.address, threading.RLock()
        self._socket: socket.socket | None = None
        self._free_bytes, self._let_go = 0, list[bytes]()

    def open(self) -> int:
        with self._lock:
            # A keeper says nothing unasked, so an idle socket that can be read is one whose keeper has gone.
            if not self._socket or wait([self._socket], 0):
                self._socket = socket.socket(socket.AF_UNIX)
                self._socket.connect(self._address)
                self._free_bytes = self._answer(self._socket)
            return self._free_bytes

    def ask(self, request: Request) -> Any:
        with self._lock:
            self.open()
            assert self._socket
            let_go = [self._let_go.pop() for _ in range(len(self._let_go))]
            if isinstance(answer := self._answer(self._socket, (request, let_go)), Held):
                weakref.finalize(answer, self._let_go.append, answer.name)
            return answer

    def _answer(self, link: socket.socket, question: object = None) -> Any:
        self._socket = None  # an exchange that is cut off leaves it out of step
        try:
            if question:
                wire.send(link, question)
            answer = wire.receive(link)
        except ConnectionError as error:
            raise Transient("the process that runs the GPU stopped") from error
        if question or not isinstance(answer, PhoneError):
            self._socket = link
        if isinstance(answer, PhoneError):
            raise answer
        return answer


_link = cache(_Link)
