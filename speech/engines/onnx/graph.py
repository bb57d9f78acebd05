"""A small builder for ONNX graphs of transformer layers."""

import mmap
import os
from pathlib import Path
from typing import Any, Self

import numpy as np
import onnx
from onnx import external_data_helper, helper, numpy_helper

from ..weights import Weights

_CONTRIB = "com.microsoft"
_CONTRIB_OPERATORS = {"Gelu", "MatMulIntegerToFloat", "MultiHeadAttention", "QuickGelu"}
_INLINE_BYTES = 1024
_LEAST_PEAK = np.array(1e-12, np.float32)
_PEAK_WEIGHT = 64
"""Not 127: CPUs without VNNI add pairs of products in 16 bits, which larger weights overflow."""

Value = str | np.ndarray | list[int]
"""The name of a value in the graph, or a constant."""


class Graph[Source: Weights]:
    """Weights go to the disk as they are added, so memory holds one layer. Leaving `with` saves the rest."""

    def __init__(self, checkpoint: Source, path: Path) -> None:
        self.checkpoint = checkpoint
        self._path = path
        self._graph = onnx.GraphProto(name=path.stem)
        self._public_names: dict[str, str] = {}

    def __enter__(self) -> Self:
        self._weights = self._path.with_suffix(".weights").open("wb")
        return self

    def __exit__(self, *_: object) -> None:
        self._weights.close()
        self._save()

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
        tensor = numpy_helper.from_array(array, name)
        if array.nbytes > _INLINE_BYTES:
            self._weights.seek(-self._weights.tell() % mmap.ALLOCATIONGRANULARITY, os.SEEK_CUR)
            place = Path(self._weights.name).name, self._weights.tell(), array.nbytes
            external_data_helper.set_external_data(tensor, *place)
            self._weights.write(tensor.raw_data)
            tensor.ClearField("raw_data")
        self._graph.initializer.append(tensor)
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
        peak = self.op("Max", self.op("ReduceMax", self.op("Abs", x), [-1]), _LEAST_PEAK)
        rows = self.op("QuantizeLinear", self.op("Div", x, peak), step, zero)
        levelled = self.op("MatMulIntegerToFloat", rows, quantized, step, scale, zero)
        result = self.op("Mul", levelled, peak)
        return result if bias is None or not bias.any() else self.op("Add", result, bias)

    def _save(self) -> None:
        for node in self._graph.node:
            for values in (node.input, node.output):
                values[:] = [self._public_names.get(value, value) for value in values]
        versions = [helper.make_opsetid("", 18), helper.make_opsetid(_CONTRIB, 1)]
        onnx.save(helper.make_model(self._graph, opset_imports=versions, ir_version=9), self._path)
