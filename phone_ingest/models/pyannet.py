"""pyannote's segmentation network in PyTorch. Importing pyannote.audio would cost each worker many seconds."""

from collections.abc import Mapping

import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional


class PyanNet:
    def __init__(self, graph: onnx.GraphProto, weights: Mapping[str, Tensor], device: str, dtype: torch.dtype) -> None:
        def of(kind: str) -> list[list[Tensor]]:
            nodes = (node for node in graph.node if node.op_type == kind)
            return [[weights[name].to(device, dtype) for name in node.input if name in weights] for node in nodes]

        # The export holds the sinc filters as computed, within a branch of its graph.
        self._sinc = next(w for w in weights.values() if w.shape == (80, 1, 251)).to(device, dtype)
        self._norms, self._convolutions = of("InstanceNormalization"), of("Conv")
        self._dense = [(weight.T, bias) for (weight,), (bias,) in zip(of("MatMul"), of("Add"), strict=True)]
        self._lstm = nn.LSTM(60, 128, 4, batch_first=True, bidirectional=True).to(device, dtype).eval()
        state = {}
        for layer, (inputs, hidden, biases) in enumerate(of("LSTM")):
            names, tensors = ("weight_ih", "weight_hh", "bias_ih", "bias_hh"), (inputs, hidden, *biases.chunk(2, 1))
            for name, (forward, backward) in zip(names, tensors, strict=True):
                state[f"{name}_l{layer}"] = _torch_gate_order(forward)
                state[f"{name}_l{layer}_reverse"] = _torch_gate_order(backward)
        self._lstm.load_state_dict(state)

    def __call__(self, audio: Tensor) -> Tensor:
        x = self._normalized(audio[:, None], 0)
        x = self._pooled(functional.conv1d(x, self._sinc, stride=10).abs(), 1)
        for layer, (weight, bias) in enumerate(self._convolutions, 2):
            x = self._pooled(functional.conv1d(x, weight, bias), layer)
        x = self._lstm(x.mT)[0]
        for weight, bias in self._dense[:-1]:
            x = functional.leaky_relu(functional.linear(x, weight, bias))
        return functional.linear(x, *self._dense[-1]).float().log_softmax(-1)

    def _pooled(self, x: Tensor, layer: int) -> Tensor:
        return functional.leaky_relu(self._normalized(functional.max_pool1d(x, 3), layer))

    def _normalized(self, x: Tensor, layer: int) -> Tensor:
        weight, bias = self._norms[layer]
        return torch.addcmul(bias[:, None], functional.layer_norm(x, x.shape[-1:]).to(weight.dtype), weight[:, None])


def _torch_gate_order(gates: Tensor) -> Tensor:
    input_gate, output_gate, forget_gate, cell = gates.chunk(4)
    return torch.cat([input_gate, forget_gate, cell, output_gate])
