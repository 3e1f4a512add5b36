"""How our own processes manage memory. A program that imports the package keeps its own ways."""

import ctypes
import gc
import platform

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_ARENA_MAX = -1, -3, -8


def collect_seldom() -> None:
    """Modules and records are made by the million and hold no cycles, so the usual pace finds nothing."""
    gc.set_threshold(50_000)


def keep_freed_arrays() -> None:
    """By default glibc gives each back to the system, and the page faults cost more than a spectrogram."""
    _tell_glibc(M_MMAP_THRESHOLD, 32 * 2**20)
    _tell_glibc(M_TRIM_THRESHOLD, 128 * 2**20)


def share_one_heap() -> None:
    """A worker's stages take turns, each on threads of its own, so one can reuse what the last has freed."""
    _tell_glibc(M_ARENA_MAX, 1)


def _tell_glibc(option: int, value: int) -> None:
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(option, value)
