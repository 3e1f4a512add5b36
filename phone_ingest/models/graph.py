"""Writes an ONNX graph, one operator at a time."""

from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

OPSET = 17
RUNTIME = "com.microsoft"  # the domain of ONNX Runtime's own operators


class Graph:
    def __init__(self, prefix: str = "") -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self._prefix = prefix

    def op(self, kind: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        """Returns the name of its output."""
        names = [i if isinstance(i, str) else self._constant(i) for i in inputs]
        output = f"{self._prefix}{kind}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def reshape(self, x: str, *shape: int) -> str:
        return self.op("Reshape", x, np.array(shape, np.int64))

    def in_place_of(self, model: onnx.ModelProto) -> bytes:
        """With that model's inputs and outputs, and those of its weights that are still read."""
        read, old = {name for node in self.nodes for name in node.input}, model.graph
        weights = [*(tensor for tensor in old.initializer if tensor.name in read), *self.constants]
        graph = helper.make_graph(self.nodes, old.name, old.input, old.output, weights)
        versions = [helper.make_opsetid("", OPSET), helper.make_opsetid(RUNTIME, 1)]
        return bytes(helper.make_model(graph, opset_imports=versions, ir_version=model.ir_version).SerializeToString())

    def _constant(self, value: np.ndarray) -> str:
        self.constants.append(numpy_helper.from_array(value, f"{self._prefix}constant_{len(self.constants)}"))
        return self.constants[-1].name
