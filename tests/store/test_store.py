import pytest

from phone_ingest.errors import PhoneError
from phone_ingest.records import Description, Note, Recording, Rights
from phone_ingest.store.folder import FolderObjects
from phone_ingest.store.store import Store


def recording(name, **changes):
    fields = {
        "source": "folder",
        "kind": "folder",
        "stamp": "",
        "content": None,
        "expected_samples": 0,
        "description": Description(),
    }
    return Recording(id=name, origin=f"/home/private-name/{name}", rights=Rights(), **fields | changes)


def test_records_replace_those_with_their_key(store_url):
    table = Store(store_url, create=True).catalogue.recordings
    assert table.read() == []
    first, second, quoted = recording("a"), recording("a", stamp="new"), recording("b') OR ('1'='1")
    table.put([first, quoted])
    table.put([second])
    assert set(table.read()) == {second, quoted}
    assert table.read([quoted.id]) == [quoted]
    assert table.read([]) == []


def test_the_delta_log_quotes_no_values(tmp_path):
    table = Store(str(tmp_path), create=True).catalogue.recordings
    for stamp in "12":
        table.put([recording("a", stamp=stamp)])
    log = b"".join(path.read_bytes() for path in tmp_path.glob("private/catalogue/recordings/_delta_log/*"))
    assert b"add" in log
    assert b"private-name" not in log


def test_pseudonyms_are_stable_in_a_store_and_differ_between_stores(tmp_path):
    one, again, other = (Store(str(tmp_path / name), create=True).pseudonym("x") for name in "aab")
    assert one == again != other


def test_a_lost_secret_is_never_replaced(tmp_path):
    Store(str(tmp_path), create=True)
    (tmp_path / "private/secret.key").unlink()
    with pytest.raises(PhoneError, match="restore it"):
        Store(str(tmp_path), create=True).pseudonym("x")


def test_a_newer_format_is_refused(tmp_path):
    Store(str(tmp_path), create=True).objects.write("private/store.json", b'{"format": 2}')
    with pytest.raises(PhoneError, match="has format 2"):
        Store(str(tmp_path))


def test_somebody_s_public_folder_is_not_adopted(tmp_path):
    (tmp_path / "public/metadata").mkdir(parents=True)
    (tmp_path / "public/metadata/theirs.json").touch()
    with pytest.raises(PhoneError, match="is not a store"):
        Store(str(tmp_path), create=True)


def test_private_is_closed_to_other_users(tmp_path):
    Store(str(tmp_path), create=True)
    assert (tmp_path / "private").stat().st_mode & 0o077 == 0


def test_a_reader_goes_on_when_a_takedown_removes_the_files_that_it_opened(tmp_path, monkeypatch):
    notes, read = Store(str(tmp_path), create=True).catalogue.notes, FolderObjects.read
    notes.put([Note(name="a", value="old")])
    reader = Store(str(tmp_path))

    def overtaken(objects, *arguments):
        monkeypatch.setattr(FolderObjects, "read", read)
        notes.put([Note(name="a", value="new")])
        notes.forget_history()
        return read(objects, *arguments)

    monkeypatch.setattr(FolderObjects, "read", overtaken)
    assert reader.catalogue.notes.read() == [Note(name="a", value="new")]
