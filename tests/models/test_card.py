import os
import signal
import time
from pathlib import Path

import numpy as np
import pytest

from phone_ingest.errors import PhoneError, Transient
from phone_ingest.models.keeper import Model
from phone_ingest.pipeline.workers import Job, run_jobs


class Cramped:
    """Runs in the keeper, in place of a network."""

    most_rows = 8

    def __init__(self, path, device):
        pass

    def doubled(self, rows, room=8):
        import torch

        if len(rows) > room:
            raise torch.OutOfMemoryError("CUDA out of memory")
        return [(2 * row, len(rows)) for row in rows]

    def slowly(self, rows):
        time.sleep(0.2)
        return self.doubled(rows)

    def die(self, rows):
        os.kill(os.getpid(), signal.SIGKILL)


@pytest.fixture
def model(tmp_path):
    return Model(f"{__name__}:Cramped", Path(tmp_path))


def test_a_batch_that_does_not_fit_is_halved_and_loses_no_row(card, model):
    audio = np.random.default_rng(0).random((11, 100_000), np.float32)
    doubled, sizes = zip(*card.run(model, "doubled", audio, room=3), strict=True)
    np.testing.assert_array_equal(doubled, 2 * audio)
    assert max(sizes) == 2


def test_a_full_card_is_a_transient_failure_and_then_full_batches_run_again(card, model):
    with pytest.raises(Transient, match="out of memory"):
        card.run(model, "doubled", [1, 2], room=0)
    assert card.run(model, "doubled", [1] * 8) == [(2, 8)] * 8


def test_a_mistake_in_one_request_leaves_what_is_held(card, model):
    held = card.run(model, "doubled", [3], holds=True)
    with pytest.raises(PhoneError, match="NoneType"):
        card.run(model, "doubled", [None])
    assert card.run(model, "doubled", held) == [((6, 1, 6, 1), 1)]


def ask(item, allowance):
    card, model, number = item
    return card.run(model, "slowly", [number])[0]


def test_rows_from_several_workers_share_a_batch_and_each_gets_its_own_back(card, model):
    jobs = [Job((card, model, number), 1, None) for number in range(12)]
    results = {number: result for (*_, number), result in run_jobs(ask, jobs, 3, 3, lambda done, total: None)}
    assert [results[number][0] for number in range(12)] == list(range(0, 24, 2))
    assert max(size for _, size in results.values()) > 1


def test_a_keeper_that_dies_is_replaced(card, model):
    held = card.run(model, "doubled", [1], holds=True)
    with pytest.raises(Transient, match="stopped"):
        card.run(model, "die", [1])
    with pytest.raises(Transient, match="lost its work"):
        card.run(model, "doubled", held)
    assert card.run(model, "doubled", [4]) == [(8, 1)]
