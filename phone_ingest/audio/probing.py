"""Reads headers in a process of its own. FFmpeg decodes a little to open a file, so it may hang or die there too."""

import atexit
import subprocess
import sys
import threading
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from pathlib import Path

from phone_ingest.audio.container import Header, read_header
from phone_ingest.errors import Transient, Unusable
from phone_ingest.records import Reason

TIME_LIMIT_S = 120.0
TRIES = 2  # the first may have ended through no fault of the file


class Prober:
    """Not one of `multiprocessing`'s processes, which a Celery task may not start."""

    def __init__(self) -> None:
        self._running: tuple[subprocess.Popen[bytes], Connection] | None = None
        self._in_use = threading.Lock()
        atexit.register(self._stop)

    def header(self, path: Path) -> Header:
        with self._in_use:
            answer = next(filter(None, (self._ask(path.absolute()) for _ in range(TRIES))), None)
        if isinstance(answer, Header):
            return answer
        raise answer or Unusable(Reason.UNREADABLE, "the decoder hangs or dies on opening it")

    def _ask(self, path: Path) -> Header | Exception | None:
        _, connection = self._running = self._running or _start()
        answer = None
        try:
            with suppress(EOFError, OSError):
                connection.send(path)
                answer = connection.recv() if connection.poll(TIME_LIMIT_S) else None
        finally:
            if answer is None:  # or a late one would be taken for the next file's
                self._stop()
        return answer

    def _stop(self) -> None:
        if self._running:
            (process, connection), self._running = self._running, None
            connection.close()
            process.kill()
            process.wait()


def _start() -> tuple[subprocess.Popen[bytes], Connection]:
    ours, theirs = Pipe()
    with theirs:
        command = sys.executable, "-P", "-m", __name__, str(theirs.fileno())
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, pass_fds=[theirs.fileno()], process_group=0)
    try:
        ours.recv()
    except EOFError:
        raise Transient(f"the decoder did not start (exit code {process.wait()})") from None
    return process, ours


def _serve(connection: Connection) -> None:
    with suppress(EOFError, ConnectionError):  # the run has ended
        connection.send("ready")
        while path := connection.recv():
            try:
                with path.open("rb") as file:
                    connection.send(read_header(file))
            except Exception as error:
                connection.send(error)


header_of = Prober().header

if __name__ == "__main__":
    _serve(Connection(int(sys.argv[1])))
