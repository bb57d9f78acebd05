"""Builds Parakeet's graphs straight from a checkpoint's weights."""

import shutil
from collections.abc import Callable
from pathlib import Path

import numpy as np
from onnx import TensorProto

from ...errors import AuricleError
from ..mel import save_filters
from ..onnx.graph import Graph
from ..weights import Weights
from .conformer import Conformer
from .layout import FFT_SAMPLES, Layout


def convert(source: Path, folder: Path, show: Callable[[float], None]) -> None:
    """`show` is told the share that is done."""
    checkpoint = Weights(source)
    if not (source / "tokenizer.json").is_file():
        raise AuricleError("invalid_model", f"{source} has no tokenizer.json.")
    shutil.copyfile(source / "tokenizer.json", folder / "tokenizer.json")
    save_filters(folder, checkpoint.config["encoder_config"]["num_mel_bins"], FFT_SAMPLES)
    (layout := Layout.of(checkpoint.config)).save(folder)
    with Graph(checkpoint, folder / "subsampling.onnx") as graph:
        _subsampling(graph)
    for number, layers in enumerate(layout.stages):
        with Graph(checkpoint, folder / f"encoder_{number}.onnx") as graph:
            conformer, x = Conformer(graph, layout), graph.input("x", np.float32, "frames", layout.width)
            for layer in layers:
                x = conformer.layer(x, layer)
                show((layer + 1) / layout.layers)
            graph.output("y", _exact(graph, x, "encoder_projector") if layers.stop == layout.layers else x)
    with Graph(checkpoint, folder / "transducer.onnx") as graph:
        _transducer(graph, layout)


def _subsampling(graph: Graph[Weights]) -> None:
    op, config = graph.op, graph.checkpoint.config["encoder_config"]
    x = graph.input("mel", np.float32, 1, 1, "time", config["num_mel_bins"])
    for number, is_depthwise in ((0, False), (2, True), (3, False), (5, True), (6, False)):
        weight, bias = graph.parameters(f"encoder.subsampling.layers.{number}")
        reach, groups = weight.shape[-1] // 2, len(weight) if is_depthwise else 1
        x = op("Conv", x, weight, bias, group=groups, strides=[1 + bool(reach)] * 2, pads=[reach] * 4)
        x = x if is_depthwise else op("Relu", x)
    x = _exact(
        graph, op("Reshape", op("Transpose", x, perm=[2, 0, 1, 3]), [0, -1]), "encoder.subsampling.linear"
    )
    gain = np.array(config["hidden_size"] ** 0.5, np.float32)
    graph.output("x", op("Mul", x, gain) if config["scale_input"] else x)


def _exact(graph: Graph[Weights], x: str, layer: str) -> str:
    weight, bias = graph.parameters(layer)
    return graph.op("Gemm", x, weight, bias, transB=1)


def _transducer(graph: Graph[Weights], layout: Layout) -> None:
    """Takes each text one token further, then scores what follows it at the frames that it `owns`."""
    op, checkpoint = graph.op, graph.checkpoint
    embeddings, layers = checkpoint["decoder.embedding.weight"], checkpoint.config["num_decoder_layers"]
    x = op("Gather", embeddings.astype(np.float16), graph.input("tokens", np.int64, "texts"))
    x, after = op("Cast", x, to=TensorProto.FLOAT), []
    state = graph.input("states", np.float32, "texts", layout.state_size)
    before = graph.ops(2 * layers, "Split", state, axis=1, num_outputs=2 * layers)
    for layer in range(layers):
        hidden, cell = before[2 * layer : 2 * layer + 2]
        gates = [
            graph.product(
                rows, *(checkpoint[f"decoder.lstm.{part}_{side}_l{layer}"] for part in ("weight", "bias"))
            )
            for rows, side in ((x, "ih"), (hidden, "hh"))
        ]
        admit, keep, new, show = graph.ops(4, "Split", op("Add", *gates), axis=1, num_outputs=4)
        cell = op(
            "Add", op("Mul", op("Sigmoid", keep), cell), op("Mul", op("Sigmoid", admit), op("Tanh", new))
        )
        x = op("Mul", op("Sigmoid", show), op("Tanh", cell))
        after += [x, cell]
    graph.output("next_states", op("Concat", *after, axis=1))

    predicted = op(
        "Gather", graph.linear(x, "decoder.decoder_projector"), graph.input("owns", np.int64, "rows")
    )
    joined = op("Relu", op("Add", predicted, graph.input("frames", np.float32, "rows", embeddings.shape[1])))
    weight, bias = graph.parameters("joint.head")
    for name, part in (
        ("token_scores", slice(layout.blank + 1)),
        ("duration_scores", slice(layout.blank + 1, None)),
    ):
        # What all rows share does not change the softmax, and would take most of the 8 bits.
        graph.output(
            name, op("LogSoftmax", graph.product(joined, weight[part] - weight[part].mean(0), bias[part]))
        )
