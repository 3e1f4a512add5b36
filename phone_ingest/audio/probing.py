"""Reads headers in a process of its own. FFmpeg decodes a little to open a file, so it may hang or die there too."""

import atexit
import subprocess
import sys
import threading
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import Self

from phone_ingest.audio.container import Header, read_header
from phone_ingest.errors import Transient, Unusable
from phone_ingest.records import Reason

TIME_LIMIT_S = 120.0
TRIES = 2  # the first may have ended through no fault of the file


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

    def header(self, path: Path) -> Header:
        with self._in_use:
            answer = next(filter(None, (self._ask(path.absolute()) for _ in range(TRIES))), None)
        if isinstance(answer, Header):
            return answer
        raise answer or Unusable(Reason.UNREADABLE, "the decoder hangs or dies on opening it")

    def _ask(self, path: Path) -> Header | Exception | None:
        running = self._running = self._running or _Running.start()
        answer = None
        try:
            running.wait_until_ready()
            with suppress(EOFError, OSError):
                running.connection.send(path)
                answer = running.connection.recv() if running.connection.poll(TIME_LIMIT_S) else None
        finally:
            if answer is None:  # or a late one would be taken for the next file's
                self._stop()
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
        while path := connection.recv():
            try:
                with path.open("rb") as file:
                    connection.send(read_header(file))
            except Exception as error:
                connection.send(error)


prober = Prober()

if __name__ == "__main__":
    _serve(Connection(int(sys.argv[1])))
