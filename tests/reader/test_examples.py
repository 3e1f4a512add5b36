import runpy
from statistics import mean

import pytest
import torch

from phone_ingest.audio.pcm import to_int16
from tests.conftest import ROOT
from tests.material import lines, sentences
from tests.reader.releases import Releases


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    releases = Releases(tmp_path_factory.mktemp("store"))
    said = [releases.clip(to_int16(sentences(voice)[0]), text=lines(voice)[0]) for voice in ("sara", "nicola")]
    releases.publish(
        said, [releases.clip(to_int16(audio)) for voice in ("sara", "nicola") for audio in sentences(voice)]
    )
    return releases.url


def train(script, url, **options):
    torch.manual_seed(0)
    return runpy.run_path(str(ROOT / "examples" / script))["train"](url, workers=0, **options)


def test_fine_tuning_lowers_the_loss(url):
    losses = train("finetune_whisper.py", url, steps=3, batch_size=2)
    assert losses[2] < losses[1] < losses[0]  # each step is an epoch, so these are of the same clips
    assert losses[2] < 0.8 * losses[0]


def test_pre_training_lowers_the_loss(url):
    losses = train("pretrain_hubert.py", url, width=32, layers=1, steps=60, batch_size=4, rate=3e-3)
    assert mean(losses[-10:]) < mean(losses[:10]) - 0.2
