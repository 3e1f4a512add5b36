"""The one process on the GPU. It joins the workers' rows into batches, and halves those that do not fit."""

import faulthandler
import gc
import logging
import os
import pkgutil
import signal
import socket
import struct
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from queue import SimpleQueue
from typing import Any, NamedTuple

from phone_ingest.errors import PhoneError, Transient, one_line
from phone_ingest.models import wire
from phone_ingest.models.child import start_as_child

TORCH_EXTRA = 'install phone-ingest with its "torch" extra'
HUNG_S = 300  # for one batch
CAUTIOUS_S = 300  # before full batches are tried again, since another program may have given the memory back

log = logging.getLogger(__name__)


class Model(NamedTuple):
    """A class by name, so that only the keeper imports PyTorch. It is made from `path` and a device.

    Its methods take columns of at most `most_rows` rows, and give a result for each row.
    """

    kind: str
    path: Path


@dataclass(frozen=True)
class Held:
    """Stands for results that stay on the card, for as long as it lives."""

    name: bytes
    rows: int

    def __len__(self) -> int:
        return self.rows


@dataclass(frozen=True)
class Request:
    model: Model
    method: str
    shared: tuple[tuple[str, Any], ...]
    columns: Sequence[Any]
    holds: bool

    def may_join(self, other: "Request") -> bool:
        return (self.model, self.method, self.shared) == (other.model, other.method, other.shared)


Waiting = tuple[Request, Future[list[Any]]]


def keep(listener: socket.socket, device: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent
    start_as_child()
    first = _accept(listener)  # if starting kills this process, someone hears of it
    try:
        free_bytes = _checked(device)
    except PhoneError as error:
        return wire.send(first, error)
    inbox: SimpleQueue[Waiting] = SimpleQueue()

    def welcome(link: socket.socket) -> None:
        while True:
            threading.Thread(target=_attend, args=[link, free_bytes, inbox], daemon=True).start()
            link = _accept(listener)

    threading.Thread(target=welcome, args=[first], daemon=True).start()
    try:
        _Batcher(device).serve(inbox)
    except PhoneError as error:  # only a new process gets a new context
        log.warning("Starting the GPU's process again, since %s", error)


def _checked(device: str) -> int:
    """Its free bytes, once it has shown that it works."""
    try:
        import torch

        torch.set_num_threads(1)
        torch.backends.cuda.enable_cudnn_sdp(False)  # it plans anew for each length of text
        gc.collect()
        torch.cuda.empty_cache()
        # A build without kernels for this card passes `is_available` and fails here.
        torch.ones(1, device=device).sum().item()
        return torch.cuda.mem_get_info()[0] if device == "cuda" else 0
    except ImportError as error:
        raise PhoneError(f"{error.name} is missing: {TORCH_EXTRA}") from error
    except (AssertionError, OSError, RuntimeError) as error:
        raise PhoneError(f"PyTorch cannot use CUDA: {one_line(error)}") from error


def _accept(listener: socket.socket) -> socket.socket:
    """Only this user's processes, since a request can name any code."""
    while True:
        link, _ = listener.accept()
        _, user, _ = struct.unpack("iII", link.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
        if user == os.geteuid():
            return link
        link.close()


def _attend(link: socket.socket, free_bytes: int, inbox: SimpleQueue[Waiting]) -> None:
    """One worker's requests. What is held for it goes when it does."""
    held: dict[bytes, list[Any]] = {}

    def answer(request: Request, let_go: Sequence[bytes]) -> object:
        for name in let_go:
            held.pop(name, None)
        if any(isinstance(column, Held) and column.name not in held for column in request.columns):
            return Transient("the GPU lost its work in progress")
        columns = [held[column.name] if isinstance(column, Held) else column for column in request.columns]
        inbox.put((replace(request, columns=columns), results := Future[list[Any]]()))
        if results.exception() or not request.holds:
            return results.exception() or results.result()
        held[name := os.urandom(8)] = results.result()
        return Held(name, len(held[name]))

    with link, suppress(ConnectionError):
        wire.send(link, free_bytes)
        while True:
            wire.send(link, answer(*wire.receive(link)))


class _Batcher:
    def __init__(self, device: str) -> None:
        self._device = device
        self._models: dict[Model, Any] = {}
        self._halved_at: dict[Model, float] = {}

    def serve(self, inbox: SimpleQueue[Waiting]) -> None:
        waiting: list[Waiting] = []
        while True:
            while not (waiting and inbox.empty()):
                waiting.append(inbox.get())
            faulthandler.dump_traceback_later(HUNG_S, exit=True)
            self._answer(self._take(waiting))
            faulthandler.cancel_dump_traceback_later()

    def _take(self, waiting: list[Waiting]) -> list[Waiting]:
        """The oldest request, and those like it that fit beside it."""
        oldest, taken, left = waiting[0][0], list[Waiting](), list[Waiting]()
        room = self._models[oldest.model].most_rows if oldest.model in self._models else 0
        for request, results in waiting:
            fits = not taken or (request.may_join(oldest) and len(request.columns[0]) <= room)
            room -= fits * len(request.columns[0])
            (taken if fits else left).append((request, results))
        waiting[:] = left
        return taken

    def _answer(self, taken: Sequence[Waiting]) -> None:
        first = taken[0][0]
        columns = [[row for request, _ in taken for row in request.columns[n]] for n in range(len(first.columns))]
        try:
            found = iter(self._results(first, columns))
        except Exception as error:  # it is the workers' to report, and must not stop the others
            kind = Transient if isinstance(error, RuntimeError) else PhoneError
            failure = kind(f"the GPU failed: {one_line(error)[:200]}")
        else:
            for request, results in taken:
                results.set_result([next(found) for _ in request.columns[0]])
            return
        self._models.pop(first.model, None)
        _checked(self._device)
        for _, results in taken:
            results.set_exception(failure)

    def _results(self, request: Request, columns: Sequence[list[Any]]) -> list[Any]:
        import torch

        model, found = self._loaded(request.model), list[Any]()
        while len(found) < len(columns[0]):
            batch = [column[len(found) :][: model.most_rows] for column in columns]
            try:
                with torch.inference_mode():
                    found.extend(getattr(model, request.method)(*batch, **dict(request.shared)))
                continue
            except RuntimeError:  # cuBLAS and cuDNN have their own words for being out of memory
                if model.most_rows == 1:
                    raise
            model.most_rows //= 2
            self._halved_at[request.model] = time.monotonic()
            _checked(self._device)
        return found

    def _loaded(self, model: Model) -> Any:
        if model not in self._models:
            self._models[model] = pkgutil.resolve_name(model.kind)(model.path, self._device)
        loaded = self._models[model]
        if time.monotonic() - self._halved_at.get(model, 0) > CAUTIOUS_S:
            loaded.most_rows = type(loaded).most_rows
        return loaded
