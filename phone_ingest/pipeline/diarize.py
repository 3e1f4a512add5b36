"""Diarization alone, from files to RTTM, with the engine that `build` uses."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from phone_ingest.audio.decode import decode
from phone_ingest.audio.probing import prober
from phone_ingest.errors import PhoneError, Unusable
from phone_ingest.pipeline.workers import Allowance, Job, Progress, run_jobs
from phone_ingest.records import Reason, Turn
from phone_ingest.settings import Settings
from phone_ingest.sources.folder import find_files, open_file, origin_of
from phone_ingest.speech.engine import Engine, prepare_engine
from phone_ingest.timeline import RATE


@dataclass(frozen=True)
class _Task:
    audio: Path
    rttm: Path
    engine: Engine


def diarize(paths: Sequence[Path], out: Path, settings: Settings, progress: Progress) -> dict[Path, PhoneError]:
    """Writes `out/<stem>.rttm` for each file. Returns those that got none, with the cause."""
    prober.start()
    by_stem: dict[str, Path] = {}
    for file in (file for path in paths for file in find_files(path)):
        if by_stem.setdefault(file.stem, file) != file:
            raise PhoneError(f"{by_stem[file.stem]} and {file} would both be written to {file.stem}.rttm")
    engine = prepare_engine(settings)
    out.mkdir(parents=True, exist_ok=True)

    jobs, errors = [], dict[Path, PhoneError]()
    for stem, audio in by_stem.items():
        try:
            with open_file(audio) as stream:
                length = prober.header(stream).expected_samples
            jobs.append(Job(_Task(audio, out / f"{stem}.rttm", engine), length, engine.time_limit_s(length)))
        except Unusable as error:
            errors[audio] = error
    results = run_jobs(_diarize, jobs, engine.workers, settings.cores, progress)
    return errors | {task.audio: error for task, error in results if error}


def _diarize(task: _Task, allowance: Allowance) -> None:
    turns: list[Turn] = []
    try:
        with open_file(task.audio) as file, decode(file, allowance.stage(0, 0.2)) as pcm:
            turns = task.engine.diarize(pcm, allowance.threads(), allowance.stage(0.2, 1)).turns
    except Unusable as error:
        if error.fault.reason is not Reason.SILENT:  # nobody speaks, which is an answer
            raise
    name = re.sub(r"\s+", "_", origin_of(Path(task.audio.stem)))  # RTTM's fields are parted by spaces
    lines = (
        f"SPEAKER {name} 1 {start / RATE:.3f} {(end - start) / RATE:.3f} <NA> <NA> speaker_{voice:02d} <NA> <NA>\n"
        for start, end, voice in turns
    )
    task.rttm.write_text("".join(lines), "utf-8")
