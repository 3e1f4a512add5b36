"""What a worker and the GPU's keeper both do first."""

import multiprocessing
import os
import threading

from phone_ingest.memory import collect_seldom, keep_freed_arrays


def start_as_child() -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    collect_seldom()
    keep_freed_arrays()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
