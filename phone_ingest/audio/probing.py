"""Opens audio that no worker has decoded yet in a process of its own, since FFmpeg may hang or die even on a header."""

import atexit
import os
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection, Pipe
from multiprocessing.reduction import recv_handle, send_handle
from typing import BinaryIO, Self, TypeVar

from phone_ingest.audio.container import MAX_HOURS, Header, read_header
from phone_ingest.audio.decode import decode
from phone_ingest.audio.fingerprint import Marks, marks_of_whole
from phone_ingest.errors import Transient, Unusable
from phone_ingest.records import Reason
from phone_ingest.timeline import RATE

TIME_LIMIT_S = 120.0
SLOWEST = 20  # times real time, which is a tenth of what a decoder does
TRIES = 2  # the first may have ended through no fault of the file


Result = TypeVar("Result")


@dataclass
class _Running:
    process: subprocess.Popen[bytes]
    connection: Connection
    is_ready: bool = False

    @classmethod
    def start(cls) -> Self:
        ours, theirs = Pipe()
        with theirs:
            command, fds = (sys.executable, "-P", "-m", __name__, str(theirs.fileno())), [theirs.fileno()]
            return cls(subprocess.Popen(command, stdin=subprocess.DEVNULL, pass_fds=fds, process_group=0), ours)

    def wait_until_ready(self) -> None:
        try:
            self.is_ready = self.is_ready or self.connection.recv()
        except EOFError:
            raise Transient(f"the decoder did not start (exit code {self.process.wait()})") from None


class Prober:
    """Not one of `multiprocessing`'s processes, which a Celery task may not start."""

    def __init__(self) -> None:
        self._running: _Running | None = None
        self._in_use = threading.Lock()
        atexit.register(self._stop)

    def start(self) -> None:
        """It gets ready while the caller does something else. The first header would start it anyway."""
        with self._in_use:
            self._running = self._running or _Running.start()

    def header(self, file: BinaryIO) -> Header:
        return self.run(read_header, file, TIME_LIMIT_S)

    def marks(self, file: BinaryIO, expected_samples: int) -> Marks:
        """The fingerprint of all of it. A stream's header may state no length."""
        return self.run(_marks, file, TIME_LIMIT_S + (expected_samples / RATE or MAX_HOURS * 3600) / SLOWEST)

    def run(self, work: Callable[[BinaryIO], Result], file: BinaryIO, time_limit_s: float) -> Result:
        with self._in_use:
            answer = next(filter(None, (self._ask(work, file.fileno(), time_limit_s) for _ in range(TRIES))), None)
        if isinstance(answer, tuple):
            return answer[0]
        raise answer or Unusable(Reason.UNREADABLE, "the decoder hangs or dies on it")

    def _ask(self, work: Callable[[BinaryIO], Result], fd: int, limit_s: float) -> tuple[Result] | Exception | None:
        running = self._running = self._running or _Running.start()
        answer, position = None, os.lseek(fd, 0, os.SEEK_CUR)
        try:
            running.wait_until_ready()
            with suppress(EOFError, OSError):
                running.connection.send(work)
                send_handle(running.connection, fd, running.process.pid)
                answer = running.connection.recv() if running.connection.poll(limit_s) else None
        finally:
            if answer is None:  # or a late one would be taken for the next file's
                self._stop()
            os.lseek(fd, position, os.SEEK_SET)  # which both processes share
        return answer

    def _stop(self) -> None:
        if running := self._running:
            self._running = None
            running.connection.close()
            running.process.kill()
            running.process.wait()


def _serve(connection: Connection) -> None:
    with suppress(EOFError, ConnectionError):  # the run has ended
        connection.send(True)
        while work := connection.recv():
            with open(recv_handle(connection), "rb") as file:  # noqa: PTH123
                try:
                    connection.send((work(file),))
                except Exception as error:
                    connection.send(error)


def _marks(file: BinaryIO) -> Marks:
    with decode(file) as pcm:
        return marks_of_whole(pcm)


prober = Prober()

if __name__ == "__main__":
    _serve(Connection(int(sys.argv[1])))
