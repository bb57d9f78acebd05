"""Builds the encoder and decoder graphs straight from a checkpoint's weights."""

import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from onnx import TensorProto

from ...mel import save_filters
from ..checkpoint import Checkpoint
from ..features import FFT_SAMPLES
from ..vocabulary import Vocabulary
from .decoder import SEATS, seated
from .encoder import save_padding
from .graph import WhisperGraph

UNPOOLED_SHARE = 1 / 3
"""Of the encoder's layers. Pooling after a sixth of them doubles the change in the predictions."""


def convert(checkpoint: Checkpoint, folder: Path, show: Callable[[float], None]) -> None:
    shutil.copyfile(checkpoint.tokenizer_file, folder / "tokenizer.json")
    save_filters(folder, checkpoint.config["num_mel_bins"], FFT_SAMPLES)
    with WhisperGraph(checkpoint, folder / "encoder.onnx") as graph:
        _encoder(graph)
    show(1 / 3)
    save_padding(folder)
    show(2 / 3)
    with WhisperGraph(checkpoint, folder / "decoder.onnx") as graph:
        _decoder(graph, Vocabulary(checkpoint.tokenizer_file))


def _encoder(graph: WhisperGraph) -> None:
    """From features to the keys and values of every decoder layer's cross-attention."""
    checkpoint, config = graph.checkpoint, graph.checkpoint.config
    op, width = graph.op, config["d_model"]
    mel = graph.input("mel", np.float32, 1, config["num_mel_bins"], "frames")
    positions = graph.input("positions", np.int64, "positions")
    log_weights = graph.input("log_weights", np.float32, "keys")

    def with_padding(name: str, rows: str) -> str:
        graph.output(name, rows)
        return op("Concat", rows, graph.input(f"padding_{name}", np.float32, "padding", width), axis=0)

    x = op("Gelu", op("Conv", mel, *graph.parameters("encoder.conv1"), pads=[1, 1]))
    x = op("Gelu", op("Conv", x, *graph.parameters("encoder.conv2"), pads=[1, 1], strides=[2]))
    x = op("Gather", op("Transpose", op("Squeeze", x, [0])), positions)
    x = op("Add", x, op("Gather", checkpoint["encoder.embed_positions.weight"], positions))
    for index in range(config["encoder_layers"]):
        if index == int(config["encoder_layers"] * UNPOOLED_SHARE):
            groups = op("Concat", [-1], graph.input("pooled", np.int64, 1), [width], axis=0)
            x = op("ReduceMean", op("Reshape", x, groups), [1], keepdims=0)
            log_weights = graph.input("pooled_log_weights", np.float32, "pooled_keys")
        layer = f"encoder.layers.{index}"
        queries, keys, values = graph.queries_keys_values(x, layer)
        keys, values = with_padding(f"keys_{index}", keys), with_padding(f"values_{index}", values)
        attended = _weighted_attention(graph, queries, keys, values, log_weights)
        x = graph.feed_forward(op("Add", x, graph.linear(attended, f"{layer}.self_attn.out_proj")), layer)
    x = graph.norm(x, "encoder.layer_norm")

    heads = config["decoder_attention_heads"]
    for index in range(config["decoder_layers"]):
        for name, order in (("keys", [1, 2, 3, 0]), ("values", [1, 2, 0, 3])):
            projected = graph.linear(x, f"decoder.layers.{index}.encoder_attn.{name[0]}_proj")
            padded = with_padding(f"cross_{name}_{index}", projected)
            by_head = op("Reshape", padded, [-1, heads, 1, width // heads])
            graph.output(f"audio_{name}_{index}", op("Transpose", by_head, perm=order))


def _weighted_attention(graph: WhisperGraph, queries: str, keys: str, values: str, log_weights: str) -> str:
    """Adds each key's log weight to its scores through one more channel, which all queries share.

    With an attention bias, onnxruntime would hold all the scores at once: 72 MB for 30 s in whisper-base.
    """
    op, config = graph.op, graph.checkpoint.config
    heads, width = config["encoder_attention_heads"], config["d_model"]
    size = width // heads
    queries, keys = (op("Reshape", rows, [-1, heads, size]) for rows in (queries, keys))
    queries = op("Pad", queries, [0, 0, 0, 0, 0, 1], np.array(size**0.5, np.float32))
    channel = op("Expand", op("Reshape", log_weights, [-1, 1, 1]), [1, heads, 1])
    keys = op("Concat", keys, channel, axis=2)
    queries, keys = (op("Reshape", rows, [1, -1, width + heads]) for rows in (queries, keys))
    values = op("Unsqueeze", values, [0])
    attended = op("MultiHeadAttention", queries, keys, values, num_heads=heads, scale=size**-0.5)
    return op("Squeeze", attended, [0])


def _decoder(graph: WhisperGraph, vocabulary: Vocabulary) -> None:
    """Adds `counts` tokens to the `TokenTree` in each seat, and predicts what follows the `wanted` ones."""
    checkpoint, op = graph.checkpoint, graph.op
    tokens = graph.input("tokens", np.int64, 1, "new")
    depths = graph.input("depths", np.int64, "new")
    counts = graph.input("counts", np.int64, SEATS)
    seats = [_Seat(graph, number) for number in range(SEATS)]

    def by_seat(rows: str) -> list[str]:
        return graph.ops(SEATS, "Split", rows, counts, axis=1)

    embeddings = checkpoint["decoder.embed_tokens.weight"].astype(np.float16)
    x = op("Cast", op("Gather", embeddings, tokens), to=TensorProto.FLOAT)
    x = op("Add", x, op("Gather", checkpoint["decoder.embed_positions.weight"], depths))
    heads, size = seats[0].heads, seats[0].size
    for index in range(checkpoint.config["decoder_layers"]):
        layer = f"decoder.layers.{index}"
        parts = zip(seats, *map(by_seat, graph.queries_keys_values(x, layer)), strict=True)
        attended = op("Concat", *(seat.attend_to_text(index, *own) for seat, *own in parts), axis=1)
        x = op("Add", x, graph.linear(attended, f"{layer}.self_attn.out_proj"))

        scaled = (part * size**-0.5 for part in graph.parameters(f"{layer}.encoder_attn.q_proj"))
        queries = graph.product(graph.norm(x, f"{layer}.encoder_attn_layer_norm"), *scaled)
        queries = op("Transpose", op("Reshape", queries, [-1, heads, 1, size]), perm=[1, 0, 2, 3])
        parts = zip(seats, by_seat(queries), strict=True)
        attended = op("Concat", *(seat.attend_to_audio(index, own) for seat, own in parts), axis=1)
        attended = op("Reshape", op("Transpose", attended, perm=[1, 0, 2, 3]), [1, -1, heads * size])
        x = graph.feed_forward(op("Add", x, graph.linear(attended, f"{layer}.encoder_attn.out_proj")), layer)

    x = op("Squeeze", graph.norm(x, "decoder.layer_norm"), [0])
    _predict(graph, op("Gather", x, graph.input("wanted", np.int64, "wanted")), vocabulary)
    for seat in seats:
        graph.output(seat.name("attention"), op("Concat", *seat.alignment, axis=0))


class _Seat:
    """The decoder's attention, which is all of it that one utterance cannot share with others."""

    def __init__(self, graph: WhisperGraph, number: int) -> None:
        config = graph.checkpoint.config
        self.heads = config["decoder_attention_heads"]
        self.size = config["d_model"] // self.heads
        self.name = partial(seated, number)
        self.alignment: list[str] = []
        self._graph = graph
        self._mask = self._input("mask", 1, 1, "new", "all")
        self._log_weights = self._input("log_weights", "positions")

    def attend_to_text(self, layer: int, queries: str, keys: str, values: str) -> str:
        names = (f"past_keys_{layer}", f"past_values_{layer}")
        past = [self._input(name, 1, self.heads, "past", self.size) for name in names]
        inputs = (queries, keys, values, "", "", self._mask, *past)
        attended, *present = self._graph.ops(3, "MultiHeadAttention", *inputs, num_heads=self.heads)
        for name, cache in zip(names, present, strict=True):
            self._graph.output(self.name(f"next_{name}"), cache)
        return attended

    def attend_to_audio(self, layer: int, queries: str) -> str:
        """Written out, because word times are read from the attention weights.

        Each token has a product of its own: for two rows or more, onnxruntime would first repack the keys.
        """
        op = self._graph.op
        keys = self._input(f"audio_keys_{layer}", self.heads, 1, self.size, "positions")
        values = self._input(f"audio_values_{layer}", self.heads, 1, "positions", self.size)
        attention = op("Softmax", op("Add", op("MatMul", queries, keys), self._log_weights))
        if aligned := [head for at, head in self._graph.checkpoint.alignment_heads if at == layer]:
            self.alignment.append(op("Gather", attention, aligned))
        return op("MatMul", attention, values)

    def _input(self, name: str, *shape: int | str) -> str:
        own = (size if isinstance(size, int) else self.name(size) for size in shape)
        return self._graph.optional_input(self.name(name), *own)


def _predict(graph: WhisperGraph, x: str, vocabulary: Vocabulary) -> None:
    op = graph.op
    weight = graph.checkpoint.output_weight[: vocabulary.no_timestamps]
    # Neither step changes the softmax, and together they leave less for quantization to lose.
    weight = weight - weight.mean(axis=0)
    spread = weight.std(axis=0)
    scores = op("LogSoftmax", graph.product(op("Mul", x, spread), weight / spread))
    # Banned after the softmax, so that a wish to write "[Music]" shows as low confidence.
    banned = np.zeros(len(weight), np.float32)
    banned[[*vocabulary.annotations(), *range(vocabulary.start, len(weight))]] = -np.inf
    best_scores, best = graph.ops(2, "TopK", op("Add", scores, banned), [8])
    graph.output("candidates", best)
    graph.output("scores", best_scores)
    graph.output("control_scores", op("Slice", scores, [vocabulary.start], [len(weight)], [1]))
    graph.output("asked_scores", op("Gather", scores, graph.input("asked", np.int64, "asked"), axis=1))
