import pytest

from phone_ingest.models.card import own_card
from phone_ingest.models.device import choose_device


@pytest.fixture(scope="session")
def card():
    """The CUDA path, on a GPU where there is one and on PyTorch's CPU backend elsewhere."""
    return own_card(choose_device("auto"))
