"""Decides between the CPU and CUDA."""

import ctypes
import logging
from typing import Literal

from phone_ingest.errors import PhoneError, one_line

Device = Literal["cpu", "cuda"]
TORCH_EXTRA = 'install phone-ingest with its "torch" extra'
WORKER_GPU_BYTES = 3 * 2**30  # a CUDA context and one batch

log = logging.getLogger(__name__)


def choose_device(setting: Literal["auto", "cpu", "cuda"]) -> Device:
    if setting == "cpu":
        return "cpu"
    # Importing PyTorch takes seconds, which a machine with no driver need not spend.
    has_driver = _has_driver()
    problem = _cuda_problem() if has_driver else "no NVIDIA driver was found"
    if not problem:
        return "cuda"
    if setting == "cuda":
        raise PhoneError(f'device = "cuda", but {problem}')
    if has_driver:
        log.warning("Using the CPU: this machine has an NVIDIA driver, but %s", problem)
    return "cpu"


def workers_that_fit(device: Device, cores: int) -> int:
    if device == "cpu":
        return cores
    import torch

    return max(1, min(cores, torch.cuda.mem_get_info()[0] // WORKER_GPU_BYTES))


def _has_driver() -> bool:
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    return True


def _cuda_problem() -> str | None:
    try:
        import torch

        # A build without kernels for this card passes `is_available` and fails here.
        torch.ones(1, device="cuda").sum().item()
    except ImportError as error:
        return f"{error.name} is missing: {TORCH_EXTRA}"
    except (AssertionError, OSError, RuntimeError) as error:
        return f"PyTorch cannot use CUDA: {one_line(error)}"
    return None
