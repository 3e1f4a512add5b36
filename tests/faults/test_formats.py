import json

import pytest
from typer.main import get_command

from phone_ingest.cli.app import app
from tests.material import everything_in

ARGUMENTS = {
    "build": ["in.wav"],
    "lineage": ["--out", "lineage.parquet"],
    "explain": ["in.wav"],
    "supply-text": ["librivox:1", "book.txt"],
    "export": ["kaldi", "export"],
    "evaluate": ["whisper"],
    "search": ["parola"],
    "takedown": ["--origin", "in.wav", "--reason", "asked", "--yes"],
    "review listen": ["in.wav", "--out", "heard"],
    "review approve": ["in.wav", "--why", "fine"],
    "review refuse": ["in.wav", "--why", "not fine"],
    "review voice": ["in.wav", "0", "somebody"],
    "tag": ["v2"],
    "backup": ["backup"],
}


def commands_with_a_store(group, names=()):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands_with_a_store(command, (*names, name))
        if any("--store" in parameter.opts for parameter in command.params):
            yield " ".join([*names, name])


@pytest.mark.parametrize("file", ["private/store.json", "public/latest.json", "internal/latest.json"])
def test_every_command_refuses_a_newer_format_and_changes_nothing(command, folder, origins, tmp_path, file):
    (folder / file).write_text(json.dumps(json.loads((folder / file).read_text()) | {"format": 2, "new": True}))
    (tmp_path / "in.wav").symlink_to(origins["altra"])
    (tmp_path / "book.txt").write_text("Un libro")
    (tmp_path / "phone.toml").write_text('[sources.gift]\nkind = "donation"\npath = "."\nagreement = "gift"')
    before = everything_in(folder)
    lines = [
        [*name.split(), *ARGUMENTS.get(name, ()), "--store", folder] for name in commands_with_a_store(get_command(app))
    ]
    lines = [line for line in lines if line[0] != "restore"]
    lines += [["verify", "--repair", "--store", folder], ["restore", folder, "--store", "restored"]]
    assert len(lines) > 20
    for line in lines:
        refused = command(*line)
        assert refused.status == 1, (line, refused)
        assert "has format 2, and this program reads format 1" in refused.out + refused.error, line
    assert everything_in(folder) == before


def test_an_older_release_of_a_newer_format_is_not_repaired_away(command, folder):
    newer = json.loads((folder / "internal/releases/000001.json").read_text()) | {"format": 2}
    (folder / "internal/releases/000001.json").write_text(json.dumps(newer))
    before = everything_in(folder)
    for line in (["release"], ["verify"], ["verify", "--repair"]):
        assert "000001.json has format 2" in command(*line, "--store", folder).error
    assert everything_in(folder) == before
