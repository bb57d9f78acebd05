"""Runs the encoder on as few positions as it can.

Whisper expects 30 s, and loops if the padding is cut off. A stored sample stands for most of it.
Neighbouring positions differ little after the first layers, so they are pooled for the rest.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from onnxruntime import InferenceSession

from ...interface import Audio, EngineOptions
from ...mel import load_filters
from ...model import RATE_HZ
from ...onnx.runtime import Tensors, WideGraph, open_graph, run_graph
from ..backend import Detail
from ..features import WINDOW_POSITIONS, LogMel, positions_of
from .padding import Padding

COMPUTED_PADDING = {"rough": 10, "usual": 26, "fine": 26, "exact": WINDOW_POSITIONS}
POOLED = {"rough": 2, "usual": 2, "fine": 1, "exact": 1}
POOLED_FROM_POSITIONS = 75
"""A single word costs little, and has no context to make up for the lost detail."""
MOST_POOLED_LAYERS = 6
"""Those of whisper-base. The finals of whisper-small lose a point of accuracy by pooling."""
MOST_APPROXIMATED_LAYERS = 12
"""Those of whisper-small. With stored padding, large-v3-turbo mistakes Mandarin for English."""


@dataclass(frozen=True)
class Keys:
    inputs: Tensors
    """The decoder's: the keys and values of the audio, and the log of the positions that each stands for."""
    positions: int
    """Those of the audio, without padding."""
    pooled: int
    """How many of them share a key."""
    detail: Detail


class Encoder:
    def __init__(self, folder: Path, options: EngineOptions) -> None:
        self._graph = WideGraph(folder / "encoder.onnx", options, self._run)
        self._log_mel = LogMel(load_filters(folder))
        self._padding = Padding.load(folder)
        self._layers = sum(name.startswith("padding_keys_") for name in self._padding.rows)
        self._outputs = [each.name for each in self._graph.outputs if each.name.startswith("audio_")]

    async def __call__(self, audio: Audio, detail: Detail) -> Keys:
        speech = positions_of(audio)
        if detail != "rough" and self._layers > MOST_APPROXIMATED_LAYERS:
            detail = "exact"
        elif detail == "usual" and (self._layers > MOST_POOLED_LAYERS or speech < POOLED_FROM_POSITIONS):
            detail = "fine"
        pooled = POOLED[detail]
        computed = min(speech + COMPUTED_PADDING[detail], WINDOW_POSITIONS) // pooled * pooled
        inputs = _inputs(self._log_mel, audio, computed, pooled, self._padding)
        outputs = await self._graph.run(inputs)
        weights = {"log_weights": inputs["pooled_log_weights"]}
        return Keys(outputs | weights, speech, pooled, detail)

    def _run(self, session: InferenceSession, batch: list[Tensors]) -> list[Tensors]:
        return [run_graph(session, self._outputs, inputs) for inputs in batch]


def save_padding(folder: Path) -> None:
    """Samples the padding that follows a short sound."""
    session = open_graph(folder / "encoder.onnx", threads=0)  # All cores.
    hiss = np.random.default_rng(0).normal(0, 0.1, RATE_HZ // 2).astype(np.float32)
    widths = {each.name: each.shape[1] for each in session.get_inputs() if each.name.startswith("padding_")}
    no_rows = {name: np.zeros((0, width), np.float32) for name, width in widths.items()}
    nothing = Padding(np.zeros(0), np.zeros(0), no_rows)
    inputs = _inputs(LogMel(load_filters(folder)), hiss, WINDOW_POSITIONS, 1, nothing)
    outputs = map(np.asarray, session.run([name.removeprefix("padding_") for name in widths], inputs))
    Padding.sample(dict(zip(widths, outputs, strict=True)), start=2 * positions_of(hiss)).save(folder)


def _inputs(log_mel: LogMel, audio: Audio, computed: int, pooled: int, padding: Padding) -> Tensors:
    rest = padding.from_position(computed)

    def log_weights(share: int) -> np.ndarray:
        return np.log(np.r_[np.full(computed // share, share), rest.weights], dtype=np.float32)

    return rest.rows | {
        "mel": log_mel(audio, min(computed + 1, WINDOW_POSITIONS)),  # The convolutions look ahead.
        "positions": np.arange(computed, dtype=np.int64),
        "pooled": np.array([pooled], np.int64),
        "log_weights": log_weights(1),
        "pooled_log_weights": log_weights(pooled),
    }
