"""A small builder for ONNX graphs of transformer layers."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from ..checkpoint import Checkpoint

_CONTRIB = "com.microsoft"
_CONTRIB_OPERATORS = {"Gelu", "MatMulIntegerToFloat", "MultiHeadAttention"}
_PEAK_WEIGHT = 64
"""Not 127: CPUs without VNNI add pairs of products in 16 bits, which larger weights overflow."""

Value = str | np.ndarray | list[int]
"""The name of a value in the graph, or a constant."""


class Graph:
    def __init__(self, checkpoint: Checkpoint) -> None:
        self.checkpoint = checkpoint
        self._graph = onnx.GraphProto(name="whisper")
        self._public_names: dict[str, str] = {}

    def input(self, name: str, dtype: type, *shape: int | str) -> str:
        element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self._graph.input.append(helper.make_tensor_value_info(name, element, shape))
        return name

    def optional_input(self, name: str, *shape: int | str) -> str:
        """Floats that are empty unless they are given."""
        empty = np.zeros([size if isinstance(size, int) else 0 for size in shape], np.float32)
        self._graph.initializer.append(numpy_helper.from_array(empty, name))
        return self.input(name, np.float32, *shape)

    def output(self, name: str, value: str) -> None:
        """Renames the value on saving. An Identity node would copy it."""
        self._public_names[value] = name
        self._graph.output.append(helper.make_empty_tensor_value_info(name))

    def op(self, operator: str, *inputs: Value, **attributes: Any) -> str:
        return self.ops(1, operator, *inputs, **attributes)[0]

    def ops(self, results: int, operator: str, *inputs: Value, **attributes: Any) -> list[str]:
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        outputs = [f"{operator}_{len(self._graph.node)}_{index}" for index in range(results)]
        domain = _CONTRIB if operator in _CONTRIB_OPERATORS else ""
        self._graph.node.append(helper.make_node(operator, names, outputs, domain=domain, **attributes))
        return outputs

    def constant(self, value: np.ndarray | list[int]) -> str:
        name = f"constant_{len(self._graph.initializer)}"
        array = np.array(value, np.int64) if isinstance(value, list) else value
        self._graph.initializer.append(numpy_helper.from_array(array, name))
        return name

    def parameters(self, layer: str) -> tuple[np.ndarray, np.ndarray]:
        return self.checkpoint.linear(layer)

    def norm(self, x: str, layer: str) -> str:
        return self.op("LayerNormalization", x, *self.parameters(layer), epsilon=1e-5)

    def linear(self, x: str, *layers: str) -> str:
        return self.product(x, *self.checkpoint.linear(*layers))

    def product(self, x: str, weight: np.ndarray, bias: np.ndarray | None = None) -> str:
        """In 8 bits, with a scale for each row of `x`.

        onnxruntime's own dynamic quantization has one for all rows. A few rows dwarf the others, so that
        triples the encoder's error, and it makes a token's result depend on the others in its pass.
        """
        scale = np.maximum(np.abs(weight).max(axis=1), 1e-12) / _PEAK_WEIGHT
        quantized = np.round(weight.T / scale).astype(np.int8)
        step, zero = np.array(1 / 127, np.float32), np.array(128, np.uint8)
        peak = self.op("ReduceMax", self.op("Abs", x), [-1])
        rows = self.op("QuantizeLinear", self.op("Div", x, peak), step, zero)
        levelled = self.op("MatMulIntegerToFloat", rows, quantized, step, scale, zero)
        result = self.op("Mul", levelled, peak)
        return result if bias is None else self.op("Add", result, bias)

    def queries_keys_values(self, x: str, layer: str) -> list[str]:
        x = self.norm(x, f"{layer}.self_attn_layer_norm")
        joined = self.linear(x, *(f"{layer}.self_attn.{part}_proj" for part in "qkv"))
        return self.ops(3, "Split", joined, axis=-1, num_outputs=3)

    def feed_forward(self, x: str, layer: str) -> str:
        hidden = self.op("Gelu", self.linear(self.norm(x, f"{layer}.final_layer_norm"), f"{layer}.fc1"))
        return self.op("Add", x, self.linear(hidden, f"{layer}.fc2"))

    def save(self, path: Path) -> None:
        for node in self._graph.node:
            for values in (node.input, node.output):
                values[:] = [self._public_names.get(value, value) for value in values]
        versions = [helper.make_opsetid("", 18), helper.make_opsetid(_CONTRIB, 1)]
        model = helper.make_model(self._graph, opset_imports=versions, ir_version=9)
        onnx.save(model, path, save_as_external_data=True, location=f"{path.stem}.weights")
