import io
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from botocore.stub import Stubber

from phone_ingest.errors import PhoneError
from phone_ingest.store import lease, s3
from phone_ingest.store.objects import Missing, open_objects
from phone_ingest.store.s3 import LOCK_KEY


@pytest.fixture
def objects(store_url):
    opened = open_objects(store_url)
    opened.write("private/first", b"")
    return opened


def test_objects_are_written_read_listed_and_deleted(objects, monkeypatch):
    monkeypatch.setattr(s3, "LARGEST_SINGLE_PUT", 1_000)
    with tempfile.TemporaryFile() as file:
        file.write(b"x" * 9_000_000)  # several parts on S3
        objects.write("public/a/large", file)
    objects.write("public/small", b"one")
    objects.write("publicity/other", b"two")
    with objects.open("public/a/large") as file:
        assert file.read() == b"x" * 9_000_000
    assert objects.read("public/small") == b"one"
    assert sorted(objects.keys("public")) == ["public/a/large", "public/small"]

    objects.delete(["public/small", "public/never-there"])
    assert not objects.exists("public/small")
    for fetch in (objects.read, objects.open):
        with pytest.raises(Missing):
            fetch("public/small")


def test_of_racing_creators_one_wins(objects):
    with ThreadPoolExecutor(3) as threads:
        won = list(threads.map(lambda n: objects.create("private/key", bytes([n])), range(3)))
    assert won.count(True) == 1
    assert objects.read("private/key") == bytes([won.index(True)])


def test_the_lock_has_one_holder_even_past_the_lease(objects, monkeypatch):
    monkeypatch.setattr(lease, "LEASE_S", 3)
    events = []

    def second():
        with open_objects(objects.url).lock():
            events.append("second")

    waiting = threading.Thread(target=second)
    with objects.lock() as confirm:
        waiting.start()
        time.sleep(4 if objects.url.startswith("s3:") else 0.3)
        confirm()
        events.append("first")
    waiting.join()
    assert events == ["first", "second"]


def test_a_killed_holder_does_not_keep_the_lock(objects, monkeypatch):
    monkeypatch.setattr(lease, "LEASE_S", 2)
    script = f"import phone_ingest.store.objects as o\nwith o.open_objects({objects.url!r}).lock(): input('\\n')"
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline() == b"\n"
        holder.kill()
    with objects.lock() as confirm:
        assert confirm() is None


def test_a_holder_that_lost_its_lease_is_told_and_leaves_the_new_one_alone(s3_url):
    objects = open_objects(s3_url)
    with objects.lock() as confirm:
        objects.write(LOCK_KEY, b"another run")
        with pytest.raises(PhoneError, match="another run took the store"):
            confirm()
    assert objects.read(LOCK_KEY) == b"another run"


@pytest.mark.parametrize("condition", ["IfNoneMatch", "IfMatch"])
def test_a_server_that_ignores_conditions_is_refused(s3_url, condition):
    objects = open_objects(s3_url)

    def forget_conditions(params, **_):
        params.pop(condition, None)

    objects._client.meta.events.register("before-parameter-build.s3.PutObject", forget_conditions)
    with pytest.raises(PhoneError, match="ignores conditional writes"), objects.lock():
        pass


def test_a_deletion_that_the_server_refuses_is_an_error(s3_url):
    objects = open_objects(s3_url)
    with Stubber(objects._client) as server:
        server.add_response("delete_objects", {"Errors": [{"Key": "a", "Code": "AccessDenied", "Message": "No"}]})
        with pytest.raises(PhoneError, match="cannot delete a"):
            objects.delete(["a", "b"])


def test_what_a_dead_writer_left_goes_at_once_and_a_live_one_s_stays(tmp_path):
    objects = open_objects(str(tmp_path))

    class Slow(io.BytesIO):
        def read(self, size):
            if not (data := super().read(size)):
                (tmp_path / "private/partial/abandoned").write_bytes(b"half a shard")
                with objects.lock():
                    pass
            return data

    objects.write("public/shard", Slow(bytes(100_000)))
    assert (objects.read("public/shard"), list(objects.keys("private/partial"))) == (bytes(100_000), [])


def test_wrong_keys_are_an_error_and_not_an_empty_store(s3_url, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    with pytest.raises(PhoneError, match="403"):
        open_objects(s3_url).exists("private/store.json")
