import os

import pytest

from phone_ingest.audio import probing
from phone_ingest.errors import Unusable
from tests.material import RATE, encoded, noise


def test_a_header_that_hangs_or_a_prober_that_dies_costs_no_other_file(tmp_path, monkeypatch):
    (sound := tmp_path / "sound.wav").write_bytes(encoded(noise(2, 0.1), RATE, "wav", "pcm_s16le"))
    (empty := tmp_path / "empty.wav").touch()
    os.mkfifo(endless := tmp_path / "endless.wav")
    prober = probing.Prober()
    with pytest.raises(Unusable, match="is empty"):
        prober.header(empty)
    with monkeypatch.context() as patch, pytest.raises(Unusable, match="hangs or dies"):  # noqa: PT012
        patch.setattr(probing, "TIME_LIMIT_S", 0.1)
        prober.header(endless)
    assert prober.header(sound).seconds == pytest.approx(2, abs=0.01)
    prober._running.process.kill()
    assert prober.header(sound).seconds == pytest.approx(2, abs=0.01)
