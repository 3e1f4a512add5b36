"""The lean CAM++ graph in eight bits, for the CPU.

ONNX Runtime's own quantizer gives a tensor one scale, which ruins CAM++: it joins channels that differ a hundredfold
in size. Here each channel has its own, folded into the weights, and biases make up for the rounding of the weights.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
from onnx import helper, numpy_helper

from phone_ingest.audio.decode import decode
from phone_ingest.models.graph import RUNTIME, Graph
from phone_ingest.models.on_cpu import session_of
from phone_ingest.timeline import Floats, Span, samples

LARGEST_WEIGHT = 63  # AVX2 adds pairs of products in 16 bits, which larger weights overflow
HEADROOM = 1.5  # over the range that calibration saw
NARROWEST = 0.75  # of the usual range, for a channel that calibration barely stirred
MIDDLE = 128  # the byte that is zero, where values may be negative
# Any speech serves to calibrate, and this is at hand. Synthetic buzzes do not.
SPEECH, EXCERPTS, EXCERPT = Path(__file__).parents[1] / "demo/recordings", 8, samples(1.25)
_ONE = np.array(1, np.float32)
_UNSIGNED, _SIGNED = (_ONE, np.array(0, np.uint8)), (_ONE, np.array(MIDDLE, np.uint8))  # a scale and a zero point


class _Seen(NamedTuple):
    """A tensor in calibration, channel by channel."""

    peak: Floats
    mean: Floats
    height: int
    is_signed: bool


class _Bytes(NamedTuple):
    """A tensor with its channels last, in which a byte stands for its channel's `(byte - zero) * step`."""

    name: str
    step: Floats
    zero: Floats

    def as_one_scale(self) -> tuple[np.ndarray, np.ndarray]:
        return np.array(self.step[0]), np.array(self.zero[0], np.uint8)


def quantize(path: Path) -> bytes:
    lean = onnx.load(path)
    nodes = list(lean.graph.node)
    # The filter banks before the first ReLU, and the statistics after the last, need every bit.
    first, *_, last = (index for index, node in enumerate(nodes) if node.op_type == "Relu")
    net = _Quantizer(lean, _calibrate(lean, [node.output[0] for node in nodes[first : last + 1]]))
    net.nodes += nodes[: first + 1]
    net.enter(nodes[first].output[0])
    for node in nodes[first + 1 : last + 1]:
        net.convert(node)
    net.leave(nodes[last].output[0])
    net.nodes += nodes[last + 1 :]
    return net.in_place_of(lean)


class _Quantizer(Graph):
    def __init__(self, lean: onnx.ModelProto, seen: dict[str, _Seen]) -> None:
        super().__init__("int8_")
        self._weights = {tensor.name: numpy_helper.to_array(tensor) for tensor in lean.graph.initializer}
        # What goes into a ReLU takes the range of what comes out, so that rounding to bytes does the ReLU's work.
        self._seen = seen | {n.input[0]: seen[n.output[0]] for n in lean.graph.node if n.op_type == "Relu"}
        self._bytes: dict[str, _Bytes] = {}
        self._floats: dict[str, str] = {}  # also with their channels last

    def enter(self, name: str) -> None:
        x = self._planned(name)
        rounded = self.op("QuantizeLinear", name, *x.as_one_scale())
        self._bytes[name] = x._replace(name=self.op("Transpose", rounded, perm=[0, 2, 3, 1]))

    def leave(self, name: str) -> None:
        x = self._bytes[name]
        floats = self.op("Mul", self.op("DequantizeLinear", x.name, *_UNSIGNED), x.step)
        self.nodes.append(helper.make_node("Transpose", [floats], [name], perm=[0, 3, 1, 2]))

    def convert(self, node: onnx.NodeProto) -> None:
        kind, inputs, (output,) = node.op_type, list(node.input), node.output
        if inputs[0] in self._floats:
            self._floats[output] = self._part_of_mask(node)
            return
        x, y = self._bytes[inputs[0]], self._planned(output)
        match kind:
            case "Conv":
                self._bytes[output] = y._replace(name=self._conv(node, x, y))
            case "Add":
                other = self._bytes[inputs[1]]
                operands = x.name, *x.as_one_scale(), other.name, *other.as_one_scale(), *y.as_one_scale()
                self._bytes[output] = y._replace(name=self.op("QLinearAdd", *operands, domain=RUNTIME))
            case "GlobalAveragePool":
                mean = self.op("ReduceMean", self.op("DequantizeLinear", x.name, *_UNSIGNED), axes=[1, 2])
                self._floats[output] = self.op("Mul", mean, x.step)
            case "Mul":
                mask = self.op("Mul", self._floats[inputs[1]], x.step / y.step)
                masked = self.op("Mul", self.op("DequantizeLinear", x.name, *_SIGNED), mask)
                self._bytes[output] = y._replace(name=self.op("QuantizeLinear", masked, *_SIGNED))
            case "Concat":
                names, steps, zeros = zip(*(self._bytes[name] for name in inputs), strict=True)
                self._bytes[output] = _Bytes(self.op(kind, *names, axis=3), np.hstack(steps), np.hstack(zeros))
            case "Relu" | "Reshape":
                self._bytes[output] = x

    def _part_of_mask(self, node: onnx.NodeProto) -> str:
        """A mask is one frame long, so it costs little in floating point."""
        x = self._floats[node.input[0]]
        if node.op_type != "Conv":
            return self.op(node.op_type, x)
        weight, bias = (self._weights[name] for name in node.input[1:])
        return self.op("Add", self.op("MatMul", x, weight[..., 0, 0].T), bias)

    def _conv(self, node: onnx.NodeProto, x: _Bytes, y: _Bytes) -> str:
        attributes = {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}
        weight, *bias = (self._weights[name] for name in node.input[1:])
        by_input = (-1, 1, 1, 1) if "group" in attributes else (1, len(x.step), -1, 1)
        if "group" not in attributes:  # bands that a Reshape made into channels stay bands
            weight = weight.reshape(len(weight), len(x.step), -1, weight.shape[-1])
        steps, zeros, means = (values.reshape(by_input) for values in (x.step, x.zero, self._seen[node.input[0]].mean))

        weight = weight * steps
        unit = np.maximum(abs(weight).max((1, 2, 3)) / LARGEST_WEIGHT, y.step * 1e-6)  # so that the bias fits 32 bits
        rounded = np.rint(weight.T / unit).T
        usual_loss = ((weight - (rounded.T * unit).T) * means / steps).sum((1, 2, 3))
        offset = (sum(bias) + usual_loss + y.zero * y.step) / unit - (rounded * zeros).sum((1, 2, 3))
        weights = rounded.astype(np.int8), (unit / y.step).astype(np.float32), np.zeros(len(unit), np.int8)
        operands = x.name, *_UNSIGNED, *weights, *_UNSIGNED, np.rint(offset).astype(np.int32)
        return self.op("QLinearConv", *operands, domain=RUNTIME, channels_last=1, **attributes)

    def _planned(self, name: str) -> _Bytes:
        """How the lean graph's tensor is to be held. It has no name yet."""
        peak, _, height, is_signed = self._seen[name]
        # The head's additions take one scale.
        peak = np.maximum(peak, peak.max() if height > 1 else NARROWEST * np.median(peak))
        zero = MIDDLE if is_signed else 0
        return _Bytes("", peak * np.float32(HEADROOM / (255 - zero)), np.full_like(peak, zero))


def _calibrate(lean: onnx.ModelProto, names: list[str]) -> dict[str, _Seen]:
    probed = onnx.ModelProto()
    probed.CopyFrom(lean)
    probed.graph.output.extend(map(helper.make_empty_tensor_value_info, names))
    session, seen = session_of(probed.SerializeToString()), dict[str, _Seen]()
    for count, audio in enumerate(_excerpts(), 1):
        for name, x in zip(names, session.run(names, {"audio": audio}), strict=True):
            peak, mean, height, is_signed = seen.get(name, (0, 0, x.shape[2], False))
            peak, mean = np.maximum(peak, abs(x).max((0, 2, 3))), mean + (x.mean((0, 2, 3)) - mean) / count
            seen[name] = _Seen(peak, mean, height, is_signed or x.min() < 0)
    return seen


def _excerpts() -> Iterator[Floats]:
    """Over noise that is anything from inaudible to loud."""
    draws = np.random.default_rng(0)
    for path in sorted(SPEECH.glob("*.opus")):
        with path.open("rb") as file, decode(file) as pcm:
            for start in np.linspace(0, pcm.num_samples - EXCERPT, EXCERPTS, dtype=int).tolist():
                noise = draws.normal(0, 10 ** draws.uniform(-5, -2), EXCERPT).astype(np.float32)
                yield pcm.levelled([Span(start, start + EXCERPT)]) + noise
