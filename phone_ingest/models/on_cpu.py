"""Runs the networks on the CPU, with ONNX Runtime."""

import hashlib
import os
import pkgutil
from pathlib import Path

import onnxruntime
import platformdirs

from phone_ingest.models.networks import Networks
from phone_ingest.timeline import Floats

REWRITING = 1  # raise it when `sincnet` or `quantized` changes, to outdate cached graphs


def cpu_networks(segmentation: Path, voiceprints: Path | None) -> Networks:
    return Networks(
        CpuNetwork(_rewritten(segmentation, "sincnet:with_fast_filters"), batch_size=1),
        CpuNetwork(_rewritten(voiceprints, "quantized:quantize")) if voiceprints else None,
    )


class CpuNetwork:
    def __init__(self, model: Path | bytes, batch_size: int = 16) -> None:
        self.batch_size = batch_size
        self._session = session_of(model)
        self._input = self._session.get_inputs()[0]

    def __call__(self, batch: Floats) -> Floats:
        wants_channels = len(self._input.shape) > batch.ndim
        output: Floats = self._session.run(None, {self._input.name: batch[:, None] if wants_channels else batch})[0]
        return output


def session_of(model: Path | bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    # Callers run whole batches on their own threads, which scales better than splitting operators.
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False  # or it keeps a buffer for each shape of batch
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def _rewritten(model: Path, rewrite: str) -> Path:
    """Made once and cached. `rewrite` is given by name, since importing it would slow every worker's start."""
    name = f"cpu-{hashlib.sha256(model.read_bytes()).hexdigest()[:16]}-{REWRITING}.onnx"
    cached = platformdirs.user_cache_path("phone-ingest", ensure_exists=True) / name
    if not cached.exists():
        partial = cached.with_suffix(f".{os.getpid()}")
        partial.write_bytes(pkgutil.resolve_name(f"{__package__}.{rewrite}")(model))
        partial.replace(cached)
    return cached
