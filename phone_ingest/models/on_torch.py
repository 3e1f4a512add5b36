"""Runs the networks with PyTorch, for CUDA, on weights read from the same ONNX files as the CPU's."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import onnx
import torch
from onnx import helper, numpy_helper
from pyannote.audio.models.segmentation import PyanNet
from torch import Tensor, nn
from torch.nn import functional

from phone_ingest.models.networks import Networks
from phone_ingest.timeline import Floats


def torch_networks(device: str, segmentation: Path, voiceprints: Path | None) -> Networks:
    # Ten-bit mantissas would bury the quiet bands of the filter banks.
    torch.backends.cudnn.allow_tf32 = False
    network = pyannet(onnx.load(segmentation).graph).to(device)
    return Networks(
        TorchNetwork(lambda audio: network(audio[:, None]), device),
        TorchNetwork(LeanGraph(onnx.load(voiceprints).graph, device), device) if voiceprints else None,
    )


class TorchNetwork:
    batch_size = 64

    def __init__(self, forward: Callable[[Tensor], Tensor], device: str) -> None:
        self._forward, self._device = forward, device

    def __call__(self, audio: Floats) -> Floats:
        with torch.inference_mode():
            return self._forward(torch.from_numpy(audio).to(self._device)).cpu().numpy()


def pyannet(graph: onnx.GraphProto) -> nn.Module:
    """pyannote.audio's segmentation network, with the weights of its ONNX export."""
    weights = _weights(graph)
    network: Any = PyanNet(lstm={"num_layers": 4})
    # The export holds the sinc filters as computed, not the cut-off frequencies that they came from.
    network.sincnet.conv1d[0] = nn.Conv1d(1, 80, 251, stride=10, bias=False)
    network.classifier, network.activation = nn.Linear(128, 7), nn.LogSoftmax(-1)

    state = {name: weights[name] for name in network.state_dict() if name in weights}
    state["sincnet.conv1d.0.weight"] = next(w for w in weights.values() if w.shape == (80, 1, 251))
    products = (node for node in graph.node if node.op_type == "MatMul")
    for name, node in zip(("linear.0", "linear.1", "classifier"), products, strict=True):
        state[f"{name}.weight"] = weights[node.input[1]].T
    for layer, node in enumerate(node for node in graph.node if node.op_type == "LSTM"):
        inputs, hidden, biases = (weights[name] for name in node.input[1:4])
        tensors = zip(
            ("weight_ih", "weight_hh", "bias_ih", "bias_hh"), (inputs, hidden, *biases.chunk(2, 1)), strict=True
        )
        for name, (forward, backward) in tensors:
            state[f"lstm.{name}_l{layer}"] = _torch_gate_order(forward)
            state[f"lstm.{name}_l{layer}_reverse"] = _torch_gate_order(backward)
    network.load_state_dict(state)
    module: nn.Module = network.eval()
    return module


def _torch_gate_order(gates: Tensor) -> Tensor:
    input_gate, output_gate, forget_gate, cell = gates.chunk(4)
    return torch.cat([input_gate, forget_gate, cell, output_gate])


def _conv(x: Tensor, weight: Tensor, bias: Tensor | None = None, **attributes: Any) -> Tensor:
    get = attributes.get
    return functional.conv2d(
        x, weight, bias, get("strides", 1), get("pads", [0, 0])[:2], get("dilations", 1), get("group", 1)
    )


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

    def __init__(self, graph: onnx.GraphProto, device: str) -> None:
        # Shapes stay on the host, where reading them does not wait for the GPU.
        self._weights = {name: w.to(device) if w.is_floating_point() else w for name, w in _weights(graph).items()}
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


def _weights(graph: onnx.GraphProto) -> dict[str, Tensor]:
    return {tensor.name: torch.tensor(numpy_helper.to_array(tensor)) for tensor in graph.initializer}
