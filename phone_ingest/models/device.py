"""Decides between the CPU and CUDA."""

import ctypes
import logging
from typing import Literal

from phone_ingest.errors import PhoneError
from phone_ingest.models.card import Card, own_card
from phone_ingest.models.keeper import TORCH_EXTRA as TORCH_EXTRA

Device = Literal["cpu", "cuda"]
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


def card_of(device: Device | Card) -> Card | None:
    return device if isinstance(device, Card) else own_card(device) if device == "cuda" else None


def workers_that_fit(device: Device, cores: int) -> int:
    """If each of them opens the card for itself, as a stock pipeline does."""
    card = card_of(device)
    return max(1, min(cores, card.free_bytes() // WORKER_GPU_BYTES)) if card else cores


def _has_driver() -> bool:
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    return True


def _cuda_problem() -> str | None:
    try:
        own_card("cuda").free_bytes()
    except PhoneError as error:
        return str(error)
    return None
