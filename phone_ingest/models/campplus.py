"""CAM++ rebuilt from its published weights as a lean graph that takes raw audio.

The published graph spends a quarter of its time on shape arithmetic and on pooling over 2 s
segments, which for inputs of at most 2 s is only the mean. This one has none of it, computes its
own filter banks, and uses few enough operators for PyTorch to run it too.
"""

from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

from phone_ingest.errors import PhoneError, one_line
from phone_ingest.models.graph import OPSET, Graph
from phone_ingest.models.on_cpu import CpuNetwork
from phone_ingest.timeline import RATE, Floats

WINDOW, STEP, FFT_SIZE, MEL_BANDS = 400, 160, 512, 80
DENSE_BLOCKS = ((12, 1), (24, 2), (16, 2))  # layers, dilation


def rebuild_checked(path: Path) -> bytes:
    """The lean graph, after proof that it gives the voiceprints that the file at `path` gives."""
    noise = np.random.default_rng(0).normal(0, 0.1, (1, WINDOW + 199 * STEP))
    probe = (noise * np.sin(np.arange(noise.size) / 900)).astype(np.float32)
    try:
        published = onnx.load(path)
        lean: bytes = rebuild(published).SerializeToString()
        net = _Builder(published)
        banks = CpuNetwork(net.model(_filter_banks(net, "audio")).SerializeToString())(probe)
        theirs, ours = CpuNetwork(path)(banks[:, 0].swapaxes(1, 2))[0], CpuNetwork(lean)(probe)[0]
    except Exception as error:  # another network can fail in any of three libraries
        raise PhoneError(f"{path} is not the CAM++ model: {one_line(error)}") from error
    if not ours @ theirs >= 0.999 * np.linalg.norm(ours) * np.linalg.norm(theirs):
        raise PhoneError(f"{path} is not the CAM++ model: it gives other voiceprints")
    return lean


def rebuild(published: onnx.ModelProto) -> onnx.ModelProto:
    """A model from `audio` (batch, at most 2 s of samples) to `voiceprints` (batch, 192)."""
    net = _Builder(published)
    x = _filter_banks(net, "audio")
    x = _residual_head(net, x)
    for layers, dilation in DENSE_BLOCKS:
        for _ in range(layers):
            x = net.op("Concat", x, _masked_layer(net, x, dilation), axis=1)
        x = net.conv(net.relu(net.norm(x)))
    x = net.relu(x)
    mean = net.mean(x)
    centred = net.op("Sub", x, mean)
    deviation = net.op("Sqrt", net.mean(net.op("Mul", centred, centred)))
    x = net.norm(net.conv(net.op("Concat", mean, deviation, axis=1)))
    return net.model(net.reshape(x, 0, -1))


def _filter_banks(net: "_Builder", audio: str) -> str:
    """Kaldi's log mel energies less their mean, as (batch, 1, band, time)."""
    x = net.op("Conv", net.reshape(audio, 0, 1, 1, -1), _spectrum()[:, None, None], strides=[1, STEP])
    x = net.op("Conv", net.op("Mul", x, x), np.tile(_mel_filters(), 2)[..., None, None])
    x = net.op("Log", net.op("Max", x, np.array(np.finfo(np.float32).eps)))
    return net.reshape(net.op("Sub", x, net.mean(x)), 0, 1, MEL_BANDS, -1)


def _spectrum() -> Floats:
    """Offset removal, pre-emphasis, window and Fourier transform are all linear: one matrix."""
    frame = np.eye(WINDOW) - 1 / WINDOW
    frame -= 0.97 * np.concatenate([frame[:1], frame[:-1]])
    frame *= np.hanning(WINDOW)[:, None] ** 0.85
    bins = np.fft.rfft(frame, FFT_SIZE, axis=0)[:-1]
    return np.concatenate([bins.real, bins.imag]).astype(np.float32)


def _mel_filters() -> Floats:
    bins = np.log1p(np.arange(FFT_SIZE // 2) * RATE / FFT_SIZE / 700)
    edges, width = np.linspace(np.log1p(20 / 700), np.log1p(RATE / 2 / 700), MEL_BANDS + 2, retstep=True)
    return np.asarray(np.maximum(0, 1 - abs(bins - edges[1:-1, None]) / width), np.float32)


def _residual_head(net: "_Builder", x: str) -> str:
    x = net.relu(net.conv(x))
    for stride in (2, 1, 2, 1):
        y = net.conv(net.relu(net.conv(x, strides=(stride, 1))))
        x = net.relu(net.op("Add", y, net.conv(x, strides=(stride, 1)) if stride > 1 else x))
    x = net.relu(net.conv(x, strides=(2, 1)))
    return net.relu(net.conv(net.reshape(x, 0, 320, 1, -1), strides=(1, 2)))


def _masked_layer(net: "_Builder", x: str, dilation: int) -> str:
    x = net.relu(net.conv(net.relu(net.norm(x))))
    local = net.conv(x, dilation=dilation)
    # The context is the global mean plus the segment's mean, and here they are the same.
    mask = net.op("Sigmoid", net.conv(net.relu(net.conv(net.mean(x), gain=2))))
    return net.op("Mul", local, mask)


class _Builder(Graph):
    """Appends nodes to a graph, taking the published layers' weights in their order."""

    def __init__(self, published: onnx.ModelProto) -> None:
        super().__init__()
        graph = published.graph
        tensors = {t.name: t for t in graph.initializer}
        tensors |= {n.output[0]: n.attribute[0].t for n in graph.node if n.op_type == "Constant"}
        tensors |= {
            n.output[0]: tensors[n.input[0]] for n in graph.node if n.op_type == "Identity" and n.input[0] in tensors
        }
        self._weights = {
            kind: iter(
                [[numpy_helper.to_array(tensors[i]) for i in n.input[1:]] for n in graph.node if n.op_type == kind]
            )
            for kind in ("Conv", "BatchNormalization")
        }

    def conv(self, x: str, strides: tuple[int, int] = (1, 1), dilation: int = 1, gain: int = 1) -> str:
        weight, *bias = next(self._weights["Conv"])
        # ONNX Runtime has its fastest kernels for two dimensions, so time is the width of an image.
        weight = weight.reshape(*weight.shape[:2], -1, weight.shape[-1]) * gain
        pads = [weight.shape[2] // 2, weight.shape[3] // 2 * dilation]
        return self.op("Conv", x, weight, *bias, strides=strides, dilations=[1, dilation], pads=pads * 2)

    def norm(self, x: str) -> str:
        """Batch normalization as a convolution, which the runtime fuses with what follows."""
        gamma, beta, mean, variance = next(self._weights["BatchNormalization"])
        scale = gamma / np.sqrt(variance + 1e-5)
        return self.op("Conv", x, scale.reshape(-1, 1, 1, 1), beta - mean * scale, group=len(scale))

    def relu(self, x: str) -> str:
        return self.op("Relu", x)

    def mean(self, x: str) -> str:
        return self.op("GlobalAveragePool", x)

    def model(self, output: str) -> onnx.ModelProto:
        self.nodes.append(helper.make_node("Identity", [output], ["voiceprints"]))
        graph = helper.make_graph(
            self.nodes,
            "campplus",
            [helper.make_tensor_value_info("audio", onnx.TensorProto.FLOAT, ["batch", "samples"])],
            [helper.make_tensor_value_info("voiceprints", onnx.TensorProto.FLOAT, None)],
            self.constants,
        )
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=8)
