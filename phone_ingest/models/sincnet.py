"""The segmentation network with its first layer computed in the frequency domain, for the CPU.

That layer, 80 filters of 251 taps, is a third of the network's time. Block by block it needs 40% of the products, few
enough to do in floating point, so the audio is no longer rounded to eight bits either.
"""

from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

from phone_ingest.models.graph import OPSET, Graph

FILTERS, TAPS, STRIDE, POOL = 80, 251, 10, 3
REACH = -(-TAPS // STRIDE)  # of a filter, in strides
BLOCK, VALID = 52, 27  # strides that a transform takes, and the outputs that it gives


def with_fast_filters(path: Path) -> bytes:
    """Another export than the one we know is left as it is."""
    published = onnx.load(path)
    nodes, weights = list(published.graph.node), {t.name: numpy_helper.to_array(t) for t in published.graph.initializer}
    kinds = [node.op_type for node in nodes]
    sinc = [name for name, found in weights.items() if found.shape == (FILTERS, 1, TAPS) and found.dtype == np.uint8]
    is_known = any(opset.version == OPSET for opset in published.opset_import)
    if not (sinc and is_known and {"InstanceNormalization", "MaxPool"} <= set(kinds)):
        return path.read_bytes()
    zero, scale = (weights[sinc[0].replace("quantized", part)] for part in ("zero_point", "scale"))
    before, last = nodes[kinds.index("InstanceNormalization")], nodes[kinds.index("MaxPool")]

    net = Graph("sinc_")
    net.nodes.append(before)
    pooled = _filtered_and_pooled(net, before.output[0], (weights[sinc[0]][:, 0].astype(float) - zero) * scale)
    net.nodes.append(helper.make_node("Identity", [pooled], last.output))
    needed, kept = {output.name for output in published.graph.output}, list[onnx.NodeProto]()
    for node in reversed(nodes):
        if node is not last and needed & set(node.output):
            needed |= set(node.input)
            kept.append(node)
    net.nodes += reversed(kept)
    return net.in_place_of(published)


def _filtered_and_pooled(net: Graph, audio: str, filters: np.ndarray) -> str:
    """The ten samples of a stride are ten channels, so the filters have a stride of one, and overlap-save applies."""
    # Frequencies halfway between the usual ones are all complex, so they can be treated alike.
    waves = np.exp(-2j * np.pi * np.outer(np.arange(BLOCK // 2) + 0.5, np.arange(BLOCK)) / BLOCK)
    transform = np.stack([waves.real, waves.imag], 1).reshape(BLOCK, BLOCK).astype(np.float32)
    by_phase = np.pad(filters, ((0, 0), (0, REACH * STRIDE - TAPS))).reshape(FILTERS, REACH, STRIDE)
    gains = np.einsum("kt,ftp->kfp", waves[:, :REACH].conj(), by_phase) * 2 / BLOCK
    products = np.block([[gains.real, -gains.imag], [gains.imag, gains.real]]).astype(np.float32)

    x = net.reshape(audio, 0, 1, -1, STRIDE)
    x = net.op("Conv", x, transform[:, None, :, None], strides=[VALID, 1], pads=[0, 0, VALID, 0])
    x = net.reshape(net.op("Transpose", x, perm=[0, 1, 3, 2]), 0, BLOCK // 2, 2 * STRIDE, -1)
    x = net.op("MatMul", transform.T[:VALID], net.reshape(net.op("MatMul", products, x), 0, BLOCK, -1))
    x = net.op("ReduceMax", net.reshape(net.op("Abs", x), 0, VALID // POOL, POOL, -1), axes=[2], keepdims=0)
    x = net.reshape(net.op("Transpose", x, perm=[0, 2, 1]), 0, FILTERS, -1)
    covered = net.op("Sub", net.op("Shape", audio, start=2), np.array([TAPS - STRIDE]))
    return net.op("Slice", x, np.array([0]), net.op("Div", covered, np.array([STRIDE * POOL])), np.array([2]))
