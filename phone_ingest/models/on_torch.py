"""Runs the networks with PyTorch, for CUDA, on weights read from the same ONNX files as the CPU's."""

from collections.abc import Callable, Mapping, Sequence
from itertools import takewhile
from pathlib import Path
from typing import Any, ClassVar

import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor
from torch.nn import functional

from phone_ingest.models.pyannet import PyanNet
from phone_ingest.models.tensors import precision, stacked
from phone_ingest.timeline import Floats

Forward = Callable[[Tensor], Tensor]


class Replayed:
    """As a CUDA graph for each shape: launching CAM++'s small kernels takes ten times as long as running them.

    The next call overwrites the result.
    """

    def __init__(self, forward: Forward) -> None:
        self._forward = forward
        self._recorded: dict[torch.Size, tuple[torch.cuda.CUDAGraph, Tensor, Tensor]] = {}

    def __call__(self, batch: Tensor) -> Tensor:
        if batch.shape not in self._recorded:
            # Batches shrink when memory is short, and the graphs of the larger ones hold much of it.
            self._recorded = {shape: kept for shape, kept in self._recorded.items() if shape[0] == len(batch)}
            memory = next((graph.pool() for graph, _, _ in self._recorded.values()), None)
            self._forward(batch)  # planning cannot be recorded
            with torch.cuda.graph(graph := torch.cuda.CUDAGraph(), memory, capture_error_mode="thread_local"):
                result = self._forward(batch)
            self._recorded[batch.shape] = graph, batch, result
        graph, given, result = self._recorded[batch.shape]
        given.copy_(batch)
        graph.replay()
        return result


def _conv(x: Tensor, weight: Tensor, bias: Tensor | None = None, **attributes: Any) -> Tensor:
    """Most of them are plain products, which need no plan. Those of the filter banks also need every bit."""
    x, (_, _, height, width) = x.to(weight.dtype), weight.shape
    if bias is not None and "group" in attributes:
        return torch.addcmul(bias[:, None, None], x, weight[:, 0])
    if x.shape[1:3] == (1, 1):
        return (weight[:, 0, 0] @ x[:, 0, 0].unfold(1, width, attributes["strides"][1]).mT)[:, :, None]
    if height == width == x.shape[2] == 1:
        product = torch.bmm(weight[:, :, 0, 0].expand(len(x), -1, -1), x[:, :, 0])[:, :, None]
        return product if bias is None else product.add_(bias[:, None, None])
    return functional.conv2d(x, weight, bias, attributes["strides"], attributes["pads"][:2], attributes["dilations"])


_OPERATORS: dict[str, Callable[..., Tensor]] = {
    "Add": torch.add,
    "Concat": lambda *parts, axis: torch.cat(parts, axis),
    "Conv": _conv,
    "GlobalAveragePool": lambda x: x.mean((2, 3), keepdim=True),
    "Identity": lambda x: x,
    "Log": torch.log,
    "Max": torch.maximum,
    "Mul": torch.mul,
    "Relu": torch.relu,
    "Reshape": lambda x, shape: x.reshape(len(x), *shape.tolist()[1:]),
    "Sigmoid": torch.sigmoid,
    "Sqrt": torch.sqrt,
    "Sub": torch.sub,
}


class LeanGraph:
    """Runs the graph that `campplus` builds, so that the network is defined once for all devices."""

    def __init__(self, graph: onnx.GraphProto, weights: Mapping[str, Tensor], device: str, dtype: torch.dtype) -> None:
        # Half precision would bury the quiet bands of the filter banks.
        exact = {name for node in takewhile(lambda node: node.op_type != "Log", graph.node) for name in node.input}
        # Shapes stay on the host, where reading them does not wait for the GPU.
        self._weights = {
            name: weight.to(device, weight.dtype if name in exact else dtype) if weight.is_floating_point() else weight
            for name, weight in weights.items()
        }
        self._steps = [(node, {a.name: helper.get_attribute_value(a) for a in node.attribute}) for node in graph.node]
        self._last_reader = {name: node.output[0] for node in graph.node for name in node.input}

    def __call__(self, audio: Tensor) -> Tensor:
        values = self._weights | {"audio": audio}
        for node, attributes in self._steps:
            values[node.output[0]] = _OPERATORS[node.op_type](*(values[name] for name in node.input), **attributes)
            for name in set(node.input):
                if self._last_reader[name] == node.output[0]:
                    del values[name]
        return values["voiceprints"]


class _Network:
    kind: ClassVar[type[PyanNet | LeanGraph]]
    is_replayed: ClassVar[bool]
    most_rows = 128

    def __init__(self, path: Path, device: str) -> None:
        graph = onnx.load(path).graph
        weights = {tensor.name: torch.tensor(numpy_helper.to_array(tensor)) for tensor in graph.initializer}
        forward = self.kind(graph, weights, device, precision(device))
        self._forward, self._device = Replayed(forward) if self.is_replayed and device == "cuda" else forward, device

    def forward(self, rows: Sequence[Floats], length: int) -> Floats:
        # On a GPU each new shape is planned anew, which costs more than the rows that fill a batch up.
        batch = stacked(rows, self.most_rows if self._device == "cuda" else len(rows), length, self._device)
        return self._forward(batch)[: len(rows)].to("cpu", torch.float32, copy=True).numpy()


class Segmentation(_Network):
    kind, is_replayed = PyanNet, False


class Voiceprints(_Network):
    kind, is_replayed = LeanGraph, True
