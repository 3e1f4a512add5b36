import re

from tests.conftest import ROOT
from tests.reader.releases import Releases


def test_each_snippet_in_the_readme_reads_the_open_training_audio(tmp_path, monkeypatch, capsys):
    releases = Releases(tmp_path / "corpus")
    releases.publish(
        releases.clips(3, text="Ciao"), releases.clips(2, split="dev"), releases.clips(1, pool="share-alike")
    )
    monkeypatch.chdir(tmp_path)
    ours, plain = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    for code in (ours, plain):
        exec(code, {})
        assert len(capsys.readouterr().out.splitlines()) == 3
