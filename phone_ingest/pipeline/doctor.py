"""Quick checks of all that a night depends on."""

import shutil
import tempfile
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np

from phone_ingest.errors import PhoneError, counted, one_line
from phone_ingest.models.device import choose_device
from phone_ingest.models.networks import load_networks, segmentation_file, voiceprint_file
from phone_ingest.models.whisper_files import TINY
from phone_ingest.pipeline.judging.policy import gate_of
from phone_ingest.privacy.lists import read_list
from phone_ingest.records import Brief, Protection
from phone_ingest.settings import Settings
from phone_ingest.sources.donation import Donation
from phone_ingest.sources.operator import Operator
from phone_ingest.sources.registry import configured_sources
from phone_ingest.speech.activity import WINDOW
from phone_ingest.speech.engine import prepare_engine
from phone_ingest.store.objects import open_objects
from phone_ingest.store.store import store_if_any
from phone_ingest.timeline import RATE

SCRATCH_GB = 13  # a mixing group


class Finding(NamedTuple):
    subject: str
    is_well: bool
    detail: str


def examine(store_url: str, settings: Settings) -> Iterator[Finding]:
    operator = Operator(settings.contact, attempts=1, timeout_s=10)
    checks: dict[str, Callable[[], str]] = {
        "store": partial(_store, store_url),
        "scratch space": _scratch,
        "agreements": partial(_agreements, store_url, settings),
        "models": partial(_models, settings),
        "anonymizing": partial(_anonymizing, settings),
        **{f"source {name}": partial(source.check, operator) for name, source in configured_sources(settings).items()},
    }
    with ThreadPoolExecutor(len(checks)) as threads:
        yield from threads.map(_run, checks, checks.values())


def _run(subject: str, check: Callable[[], str]) -> Finding:
    try:
        return Finding(subject, True, check())
    except Exception as error:  # finding out is the point
        return Finding(subject, False, one_line(error))


def _store(url: str) -> str:
    exists, objects, key = store_if_any(url), open_objects(url), f"private/partial/{uuid.uuid4().hex}"
    try:
        if not objects.create(key, b"") or objects.create(key, b""):
            raise PhoneError(f"{objects.url} ignores conditional writes")
    finally:
        objects.delete([key])
    return f"{objects.url} can be written" + ("" if exists else ", and is empty so far")


def _scratch() -> str:
    free = shutil.disk_usage(folder := tempfile.gettempdir()).free / 1e9
    if free < SCRATCH_GB:
        raise PhoneError(f"{folder} has {free:.0f} GB free, and a full night needs {SCRATCH_GB}: set TMPDIR")
    return f"{free:,.0f} GB free in {folder}"


def _agreements(url: str, settings: Settings) -> str:
    gate, states, store = gate_of(None, settings), {}, store_if_any(url)
    recordings = store.catalogue.recordings.read() if store else []
    for name, agreement in gate.policy.agreements.items():
        states[name] = (
            "not confirmed"
            if not agreement.confirmed
            else "expired"
            if agreement.has_expired(gate.today)
            else "in force"
        )
    for name, source in configured_sources(settings).items():
        if isinstance(source, Donation) and states.get(source.agreement) != "in force":
            raise PhoneError(
                f"{name} needs the agreement {source.agreement}, which is {states.get(source.agreement, 'missing')}"
            )
    covered = {name: sum(map(agreement.covers, recordings)) for name, agreement in gate.policy.agreements.items()}
    return (
        "; ".join(f"{name} is {states[name]}, over {counted(n, 'recording')}" for name, n in covered.items()) or "none"
    )


def _models(settings: Settings) -> str:
    device = choose_device(settings.device)
    voiceprints = voiceprint_file(settings.models).path if settings.voiceprints else None
    networks = load_networks(device, segmentation_file(settings.models).path, voiceprints)
    networks.segmentation(np.zeros((1, WINDOW), np.float32))
    if networks.voiceprints:
        networks.voiceprints(np.zeros((1, RATE), np.float32))
    prepare_engine(settings).briefed(Brief(language="it")).recognizer(TINY, 1).encode(
        [np.zeros(RATE, np.float32)], RATE
    )
    return "they run on the GPU" if device == "cuda" else "they run on the CPU; no GPU is in use"


def _anonymizing(settings: Settings) -> str:
    denied, allowed = (len(read_list(path)) if path else 0 for path in (settings.deny_list, settings.allow_list))
    engine = prepare_engine(settings).briefed(Brief(protection=Protection.ANONYMIZE))
    engine.tagger(1)([["Buongiorno"]])
    return f"{engine.best_recognizer} and {settings.tagger}, with {denied:,} entries denied and {allowed:,} allowed"
