"""The graph of a FastConformer layer, for several utterances at once.

Their frames are joined end to end for the products, which take most of the time, so nothing is computed for
padding. Only attention and the convolution see them side by side, each after its own past.
"""

import numpy as np

from ..onnx.graph import Graph
from ..weights import Weights
from .layout import MAX_FRAMES, Layout


class Conformer:
    def __init__(self, graph: Graph[Weights], layout: Layout) -> None:
        self._graph, self._op, self._layout = graph, graph.op, layout
        self._size = layout.width // layout.heads
        self._rows = graph.input("rows", np.int64, "utterances", "new")
        self._is_frame = graph.input("is_frame", np.float32, "utterances", "new", 1)
        self._places = graph.input("places", np.int64, "frames")
        self._mask = graph.input("mask", np.float32, "utterances", 1, 1, "keys")
        self._sizes = {
            name: graph.input(name, np.int64, 1)
            for name in ("first_distance", "end_distance", "shift_start", "shift_end", "key_count")
        }
        self._shifted_shape = graph.input("shifted_shape", np.int64, 4)
        rates = 10_000 ** (np.arange(0, layout.width, 2) / layout.width)
        angles = np.arange(MAX_FRAMES - 1, -MAX_FRAMES - 1, -1)[:, None] / rates
        self._distances = np.stack([np.sin(angles), np.cos(angles)], -1).reshape(len(angles), -1)

    def layer(self, x: str, number: int) -> str:
        graph, op, name = self._graph, self._op, f"encoder.layers.{number}"
        x = op("Add", x, self._feed_forward(x, name, 1))
        x = op("Add", x, self._attention(graph.norm(x, f"{name}.norm_self_att"), f"{name}.self_attn", number))
        x = op("Add", x, self._convolution(graph.norm(x, f"{name}.norm_conv"), f"{name}.conv", number))
        return graph.norm(op("Add", x, self._feed_forward(x, name, 2)), f"{name}.norm_out")

    def _feed_forward(self, x: str, layer: str, half: int) -> str:
        graph, name = self._graph, f"{layer}.feed_forward{half}"
        hidden = self._silu(
            graph.linear(graph.norm(x, f"{layer}.norm_feed_forward{half}"), f"{name}.linear1")
        )
        return graph.product(hidden, *(part / 2 for part in graph.parameters(f"{name}.linear2")))

    def _attention(self, x: str, name: str, number: int) -> str:
        graph, op, heads, size = self._graph, self._op, self._layout.heads, self._size
        weight, bias = graph.checkpoint.linear(*(f"{name}.{part}_proj" for part in "qkv"))
        weight[: heads * size] *= size**-0.5
        bias[: heads * size] *= size**-0.5
        side_by_side = op("Gather", graph.product(x, weight, bias), self._rows)
        by_head = op("Transpose", op("Reshape", side_by_side, [0, 0, -1, size]), perm=[0, 2, 1, 3])
        queries, *new = graph.ops(3, "Split", by_head, axis=1, num_outputs=3)
        keys, values = (
            self._after_past(f"{part}_{number}", rows, 2, "utterances", heads, "past", size)
            for part, rows in zip(("keys", "values"), new, strict=True)
        )
        for_content, for_distance = (
            op("Add", queries, graph.checkpoint[f"{name}.bias_{part}"][:, None] * size**-0.5) for part in "uv"
        )
        scores = op("MatMul", for_content, op("Transpose", keys, perm=[0, 1, 3, 2]))
        scores = op("Add", op("Add", scores, self._by_distance(for_distance, name)), self._mask)
        attended = op("Transpose", op("MatMul", op("Softmax", scores), values), perm=[0, 2, 1, 3])
        return graph.linear(self._end_to_end(attended), f"{name}.o_proj")

    def _by_distance(self, queries: str, name: str) -> str:
        """Scores every distance. Reading the rows one column shorter then lines each up with its keys."""
        op, sizes = self._op, self._sizes
        table = (
            self._distances.astype(np.float32) @ self._graph.checkpoint[f"{name}.relative_k_proj.weight"].T
        )
        table = table.reshape(-1, self._layout.heads, self._size).transpose(1, 0, 2)
        needed = op("Slice", table, sizes["first_distance"], sizes["end_distance"], [1])
        flat = op("Reshape", op("MatMul", queries, op("Transpose", needed, perm=[0, 2, 1])), [0, 0, -1])
        shifted = op(
            "Reshape", op("Slice", flat, sizes["shift_start"], sizes["shift_end"], [2]), self._shifted_shape
        )
        return op("Slice", shifted, [0], sizes["key_count"], [3])

    def _convolution(self, x: str, name: str, number: int) -> str:
        graph, op, checkpoint = self._graph, self._op, self._graph.checkpoint
        width, reach = self._layout.width, self._layout.conv_reach
        signal, gate = graph.ops(
            2, "Split", self._pointwise(x, f"{name}.pointwise_conv1"), axis=1, num_outputs=2
        )
        x = op("Mul", op("Gather", op("Mul", signal, op("Sigmoid", gate)), self._rows), self._is_frame)
        x = self._after_past(f"signal_{number}", x, 1, "utterances", reach, width)
        # The batch normalization is folded into the weights.
        (weight, bias), (gain, offset) = (
            graph.parameters(f"{name}.depthwise_conv"),
            graph.parameters(f"{name}.norm"),
        )
        gain = gain / np.sqrt(checkpoint[f"{name}.norm.running_var"] + 1e-5)
        offset = offset + gain * (bias - checkpoint[f"{name}.norm.running_mean"])
        # In two dimensions, for which onnxruntime has a much faster kernel.
        x = op("Unsqueeze", op("Transpose", x, perm=[0, 2, 1]), [2])
        x = op("Conv", x, (weight * gain[:, None, None])[:, None], offset, group=width, pads=[0, 0, 0, reach])
        x = self._end_to_end(op("Transpose", op("Squeeze", x, [2]), perm=[0, 2, 1]))
        return self._pointwise(self._silu(x), f"{name}.pointwise_conv2")

    def _pointwise(self, x: str, layer: str) -> str:
        weight, bias = self._graph.parameters(layer)
        return self._graph.product(x, weight[..., 0], bias)

    def _after_past(self, name: str, new: str, axis: int, *shape: int | str) -> str:
        joined = self._op("Concat", self._graph.input(f"past_{name}", np.float32, *shape), new, axis=axis)
        self._graph.output(name, joined)
        return joined

    def _end_to_end(self, side_by_side: str) -> str:
        return self._op("Gather", self._op("Reshape", side_by_side, [-1, self._layout.width]), self._places)

    def _silu(self, x: str) -> str:
        return self._op("QuickGelu", x, alpha=1.0)
