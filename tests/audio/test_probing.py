import os
import threading

import pytest

from phone_ingest.audio.probing import Prober
from phone_ingest.errors import Unusable
from tests.material import RATE, encoded, noise


def hang(file):
    file.read(10)
    threading.Event().wait()


def die(file):
    os._exit(1)


def test_a_decoder_that_hangs_or_dies_costs_no_other_file(tmp_path, monkeypatch, pytestconfig):
    monkeypatch.setenv("PYTHONPATH", str(pytestconfig.rootpath))
    (sound := tmp_path / "sound.wav").write_bytes(encoded(noise(2, 0.1), RATE, "wav", "pcm_s16le"))
    (empty := tmp_path / "empty.wav").touch()
    prober = Prober()
    with empty.open("rb") as file, pytest.raises(Unusable, match="is empty"):
        prober.header(file)
    with sound.open("rb") as file:
        for work, limit_s in ((hang, 1), (die, 600)):
            with pytest.raises(Unusable, match="hangs or dies"):
                prober.run(work, file, limit_s)
        assert prober.header(file).seconds == pytest.approx(2, abs=0.01)
        prober._running.process.kill()
        assert prober.header(file).seconds == pytest.approx(2, abs=0.01)
        assert file.read(4) == b"RIFF"
