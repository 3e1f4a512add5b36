"""What a worker and the GPU's keeper both do first."""

import ctypes
import multiprocessing
import os
import platform
import threading

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3


def start_as_child() -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    if platform.libc_ver()[0] == "glibc":
        # By default it gives each freed array back to the system, and the page faults cost more than a spectrogram.
        ctypes.CDLL(None).mallopt(M_MMAP_THRESHOLD, 32 * 2**20)
        ctypes.CDLL(None).mallopt(M_TRIM_THRESHOLD, 128 * 2**20)


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
