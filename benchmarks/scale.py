"""Times a night and a steward's work on generated stores of 1,000 and 10,000 hours, and writes docs/performance.md.

Usage: python benchmarks/scale.py [FOLDER]

The stores take a quarter of an hour and 4 GB to make, and FOLDER keeps them for the next run. Each step runs in a new
process on a copy. The count of S3 requests needs SeaweedFS (`weed`).
"""

import json
import multiprocessing
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
from measuring import PROGRAM
from report import hardware, table, write_section
from scale_store import generate, generated
from talks import talks

from phone_ingest.memory import collect_seldom
from phone_ingest.pipeline.judging.ledger import Ledger
from phone_ingest.pipeline.judging.policy import change_denied_at_desk
from phone_ingest.pipeline.judging.screening import screen
from phone_ingest.pipeline.processing.echoes import find_echoes
from phone_ingest.pipeline.processing.needs import batches, needs
from phone_ingest.pipeline.splitting.splits import redraw, settle
from phone_ingest.records import Area, now
from phone_ingest.release.shelf import Shelf
from phone_ingest.rights.gate import Policy
from phone_ingest.settings import Settings, SplitSettings
from phone_ingest.store import layout
from phone_ingest.store.objects import open_objects
from phone_ingest.store.store import Store
from tests.services import seaweedfs
from tests.standins.proxy import Proxy

SIZES = 1_000, 10_000  # hours
SETTINGS = Settings()
TERMS = "--license", "CC-BY-4.0", "--creator", "Debian", "--protect", "none", "--language", "it"


def command(*arguments):
    return subprocess.run([PROGRAM, *arguments], capture_output=True, text=True, stdin=subprocess.DEVNULL)


def an_hour(folder):
    return zip(*(generated(10**6 + number, now(), folder) for number in range(10)), strict=True)


# Each step prepares, yields, does what is timed, yields again, and checks that it was done.


def night(folder):
    shelf, audio = Shelf(Store(str(folder)).objects, Area.PUBLIC), talks()
    before = shelf.latest()
    yield
    command("build", audio, "--store", folder, *TERMS).check_returncode()
    yield
    assert shelf.latest().hours > before.hours + 0.5
    assert {shard for shard in before.shards if shard.size > 0.4e6 * SETTINGS.shard_mb} <= set(shelf.latest().shards)


def status(folder):
    yield
    command("status", "--store", folder).check_returncode()
    yield


def overview(folder):
    yield
    command("report", "--store", folder, "--out", folder / "report.html").check_returncode()
    yield


def takedown_plan(folder):
    yield
    shown = command("takedown", "--store", folder, "--speaker", "librivox:reader-7", "--reason", "a test", "--by", "me")
    yield
    assert "nothing was erased" in shown.stderr, shown.stderr


def planning(folder):
    Store(str(folder)).catalogue.recordings.put(next(an_hour(folder)))
    yield
    planned = batches(needed := needs(Store(str(folder)), True), SETTINGS, 100)
    yield
    assert (len(needed), len(planned)) == (10, 1)


def duplicates(folder):
    (_, new), (_, old) = an_hour(folder), generated(7, now(), folder)
    new = [*new[1:], new[0].model_copy(update={"marks": old.marks[::3]})]
    yield
    echoes = find_echoes(Store(str(folder)), new)
    yield
    assert {echo.content for echo in echoes} == {new[-1].content, old.content}


def splitting(folder):
    catalogue = Store(str(folder)).catalogue
    for part, records in zip((catalogue.recordings, catalogue.analyses), an_hour(folder), strict=True):
        part.put(records)
    screen(Store(str(folder)))
    yield
    settle(Ledger(Store(str(folder))), SETTINGS.splits)
    yield
    assert len(catalogue.allotments.read([record.content for record in records])) == 10


def new_policy(folder):
    Store(str(folder)).catalogue.put_note("policy", Policy(non_commercial=True).model_dump_json())
    yield
    Ledger.kept(Store(str(folder)))
    yield


def new_deny_list(folder):
    change_denied_at_desk(store := Store(str(folder)), {"Mario Rossi": "a steward"})
    yield
    ledger = screen(store)
    yield
    assert not ledger.values("id", "needs_screening")


def new_draw(folder):
    yield
    drawn = redraw(Store(str(folder)), SplitSettings(most_hours=15))
    yield
    assert drawn.held


STEPS = {
    "A night that adds an hour: `build`": night,
    "`status`": status,
    "The overview: `report`": overview,
    "Planning a speaker's takedown: `takedown`": takedown_plan,
    "Planning a night's batches": planning,
    "Looking an hour up among the fingerprints": duplicates,
    "Assigning an hour to the splits": splitting,
    "Judging all recordings again, after an upgrade, a takedown or a change of policy": new_policy,
    "Searching all anonymized speech for a new entry of the deny list": new_deny_list,
    "Drawing new splits, and assigning all recordings": new_draw,
}


def timed(step, folder):
    next(running := step(folder))
    began = time.perf_counter()
    next(running)
    seconds = time.perf_counter() - began
    next(running, None)
    return seconds, max(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))


def apart(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), collect_seldom) as process:
        return process.submit(function, *arguments).result()


def made(folder, hours):
    if not folder.exists():
        generate(partial := Path(tempfile.mkdtemp(dir=folder.parent)), hours)
        partial.rename(folder)
    Ledger.kept(store := Store(str(folder)))  # by today's code
    store.catalogue.forget_history()


def on_a_copy(step, folder):
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        subprocess.run(["cp", "--archive", "--link", folder, copy := Path(scratch, "store")], check=True)
        seconds, kilobytes = apart(timed, step, copy)
    print(f"{step.__name__} on {folder.name}: {seconds:.1f} s, {kilobytes / 1e6:.1f} GB", flush=True)
    return seconds, kilobytes / 1e6


def on_s3(folder, proxy):
    """The requests of a night, by method, and the bytes that it adds, by folder, for the hours that came in."""
    local, url = Store(str(folder)), f"s3://corpus/{folder.name}"
    remote, held = open_objects(url), (layout.voiceprints(one.content) for one in local.catalogue.draw().held)
    keys = (key for folder in (layout.CATALOGUE, *Area) for key in local.objects.keys(folder))
    for key in (layout.SECRET, layout.MARKER, *held, *keys):
        remote.write(key, local.objects.read(key))

    def sizes():
        return Counter({e.key: e.size for area in ("private", *Area) for e in remote.entries(area)})

    before, proxy.requests = sizes(), []
    (built := command("build", talks(), "--store", url, "--json", *TERMS)).check_returncode()
    requests, added = Counter("LIST" if "list-type" in r.query else r.method for r in proxy.requests), Counter()
    for key, size in (sizes() - before).items():
        added["/".join(key.split("/")[:2])] += size
    return requests, added, json.loads(built.stdout)


def s3_figures(folders):
    os.environ |= {"AWS_ACCESS_KEY_ID": "key", "AWS_SECRET_ACCESS_KEY": "secret", "AWS_EC2_METADATA_DISABLED": "true"}
    with tempfile.TemporaryDirectory() as data, seaweedfs(Path(data)) as endpoint, Proxy(endpoint) as proxy:
        os.environ["AWS_ENDPOINT_URL"] = proxy.url
        nights = [on_s3(folder, proxy) for folder in folders]
    built = nights[0][2]
    kinds = ("GET", "HEAD"), ("PUT", "POST"), ("LIST",), ("DELETE",)
    places = {
        "originals": ("private/originals",),
        "clips and analyses, before packing": ("private/results", "private/voiceprints"),
        "shards and their metadata": ("public/shards", "public/metadata"),
    }
    rows = [[" and ".join(some) + " requests", *(f"{sum(n[0][m] for m in some):,}" for n in nights)] for some in kinds]
    rows += [
        [f"MB of {name}", *(f"{sum(n[1].pop(p, 0) for p in some) / 1e6:,.0f}" for n in nights)]
        for name, some in places.items()
    ]
    rows.append(
        [
            "MB of catalogue, manifest and credits, which later nights replace",
            *(f"{n[1].total() / 1e6:,.0f}" for n in nights),
        ]
    )
    return (
        f"The same night on SeaweedFS takes in {built['hours_in']:.2f} h, "
        f"and releases {built['hours_out']:.2f} h from {built['recordings']['released']} files.\n\n"
        f"{table(['', *(f'{hours:,} h' for hours in SIZES)], rows)}"
    )


def main(work):
    folders = [work / f"{hours}-hours" for hours in SIZES]
    for folder, hours in zip(folders, SIZES, strict=True):
        apart(made, folder, hours)
    with tempfile.TemporaryDirectory() as scratch:  # fetches the models
        command("build", min(talks().glob("*.mp3")), "--store", scratch, *TERMS).check_returncode()
    rows = []
    for name, step in STEPS.items():
        (small, _), (large, gigabytes) = (on_a_copy(step, folder) for folder in folders)
        rows.append([name, f"{small:.1f} s", f"{large:.1f} s", f"{large / small:.1f}", f"{gigabytes:.1f} GB"])
    times = table(["work", *(f"{hours:,} h" for hours in SIZES), "ratio", "largest process"], rows)
    write_section("scale", f"On {hardware()}.\n\n{times}\n\n{s3_figures(folders)}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if sys.argv[1:] else scratch).resolve())
