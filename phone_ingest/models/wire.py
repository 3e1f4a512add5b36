"""Python objects over a local socket. `multiprocessing`'s connections would copy a batch of audio several times."""

import pickle
import socket
from typing import Any

import numpy as np

LARGE = 2**16  # bytes: such an array is sent from where it lies


def send(link: socket.socket, message: object) -> None:
    large: list[memoryview] = []

    def is_small(buffer: pickle.PickleBuffer) -> bool:
        if (raw := buffer.raw()).nbytes >= LARGE:
            large.append(raw)
        return raw.nbytes < LARGE

    rest = pickle.dumps(message, 5, buffer_callback=is_small)
    envelope = pickle.dumps((rest, [raw.nbytes for raw in large]))
    link.sendall(len(envelope).to_bytes(8) + envelope)
    for raw in large:
        link.sendall(raw)


def receive(link: socket.socket) -> Any:
    rest, sizes = pickle.loads(_exactly(link, int.from_bytes(_exactly(link, 8))))
    return pickle.loads(rest, buffers=[_exactly(link, size) for size in sizes])


def _exactly(link: socket.socket, size: int) -> memoryview:
    whole = missing = np.empty(size, np.uint8).data
    while missing:
        if not (count := link.recv_into(missing, 0, socket.MSG_WAITALL)):
            raise ConnectionResetError("the other process has gone")
        missing = missing[count:]
    return whole
