"""Runs a network on the CPU, with ONNX Runtime."""

from pathlib import Path

import onnxruntime

from phone_ingest.timeline import Floats


class CpuNetwork:
    # Small enough to stay in cache. It is fixed because int8 scales are found for each batch.
    batch_size = 4

    def __init__(self, model: Path | bytes) -> None:
        options = onnxruntime.SessionOptions()
        # Callers run whole batches on their own threads, which scales better than splitting operators.
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        self._input = self._session.get_inputs()[0]

    def __call__(self, batch: Floats) -> Floats:
        wants_channels = len(self._input.shape) > batch.ndim
        output: Floats = self._session.run(None, {self._input.name: batch[:, None] if wants_channels else batch})[0]
        return output
