"""pyannote's segmentation network in PyTorch. Importing pyannote.audio would cost each run many seconds."""

from collections.abc import Mapping

import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional


class PyanNet:
    """With the CPU's quantized weights. The unquantized ones would differ from the CPU by a point of DER."""

    def __init__(self, graph: onnx.GraphProto, weights: Mapping[str, Tensor], device: str, dtype: torch.dtype) -> None:
        def weight(name: str) -> Tensor:
            if not name.endswith("_quantized"):
                return weights[name].to(device, dtype)
            zero, scale = (weights[name.replace("quantized", part)].float() for part in ("zero_point", "scale"))
            shape = (-1, 1, 1) if scale.ndim else ()  # an LSTM's two directions have a scale each
            return ((weights[name].float() - zero.reshape(shape)) * scale.reshape(shape)).to(device, dtype)

        def of(kind: str, count: int) -> list[list[Tensor]]:
            return [[*map(weight, node.input[1 : 1 + count])] for node in graph.node if node.op_type == kind]

        # The export holds the sinc filters as computed, not the cut-off frequencies that they came from.
        self._sinc = weight(next(name for name, found in weights.items() if found.shape == (80, 1, 251)))
        self._norms = of("InstanceNormalization", 2)
        convolutions = zip(of("ConvInteger", 1), ("sincnet.conv1d.1", "sincnet.conv1d.2"), strict=True)
        self._convolutions = [(filters, weight(f"{name}.bias")) for (filters,), name in convolutions]
        products = zip(of("MatMulInteger", 1), ("linear.0", "linear.1", "classifier"), strict=True)
        self._dense = [(matrix.T, weight(f"{name}.bias")) for (matrix,), name in products]
        self._lstm = nn.LSTM(60, 128, 4, batch_first=True, bidirectional=True).to(device, dtype).eval()
        state, names = {}, ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
        for layer, (inputs, hidden, biases) in enumerate(of("DynamicQuantizeLSTM", 3)):
            for name, (forward, backward) in zip(names, (inputs.mT, hidden.mT, *biases.chunk(2, 1)), strict=True):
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
