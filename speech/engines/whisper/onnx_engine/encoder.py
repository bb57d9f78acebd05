"""Runs the encoder on as few positions as it can.

Whisper expects 30 s, and loops if the padding is cut off. A stored sample stands for most of it.
Neighbouring positions differ little after the first layers, so they are pooled for the rest.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...batching import Batcher
from ...interface import Audio, EngineOptions
from ..backend import Detail
from ..features import RATE_HZ, WINDOW_POSITIONS, LogMel, positions_of
from .padding import Padding, Tensors
from .runtime import open_graph

MOST_THREADS = 4
COMPUTED_PADDING = {"rough": 10, "usual": 26, "fine": 26, "exact": WINDOW_POSITIONS}
POOLED = {"rough": 2, "usual": 2, "fine": 1, "exact": 1}
POOLED_FROM_POSITIONS = 75
"""A single word costs little, and has no context to make up for the lost detail."""
MOST_POOLED_LAYERS = 6
"""Those of whisper-base. The finals of whisper-small lose a point of accuracy by pooling."""
MOST_APPROXIMATED_LAYERS = 12
"""Those of whisper-small. With stored padding, large-v3-turbo mistakes Mandarin for English."""


@dataclass(frozen=True)
class Encoding:
    inputs: Tensors
    """The decoder's: the keys and values of the audio, and the log of the positions that each stands for."""
    positions: int
    """Those of the audio, without padding."""
    pooled: int
    """How many of them share a key."""
    detail: Detail


class Encoder:
    def __init__(self, folder: Path, options: EngineOptions, batcher: Batcher) -> None:
        self._session = self._wide_session = session = open_graph(folder / "encoder.onnx", options.threads)
        # More threads finish sooner but waste a fifth of their time, so they take only idle workers' cores.
        self._wide_lanes = min(options.workers, max(MOST_THREADS // options.threads, 1))
        if self._wide_lanes > 1:
            self._wide_session = open_graph(folder / "encoder.onnx", self._wide_lanes * options.threads)
        self._batcher = batcher
        self._log_mel = LogMel(np.load(folder / "mel_filters.npy"))
        self._padding = Padding.load(folder)
        self._layers = sum(name.startswith("padding_keys_") for name in self._padding.rows)
        self._outputs = [each.name for each in session.get_outputs() if each.name.startswith("audio_")]

    def __call__(self, audio: Audio, detail: Detail) -> Encoding:
        speech = positions_of(audio)
        if detail != "rough" and self._layers > MOST_APPROXIMATED_LAYERS:
            detail = "exact"
        elif detail == "usual" and (self._layers > MOST_POOLED_LAYERS or speech < POOLED_FROM_POSITIONS):
            detail = "fine"
        pooled = POOLED[detail]
        computed = min(speech + COMPUTED_PADDING[detail], WINDOW_POSITIONS) // pooled * pooled
        inputs = _inputs(self._log_mel, audio, computed, pooled, self._padding)
        outputs = self._batcher.call(self._run, inputs, most=1)
        weights = {"log_weights": inputs["pooled_log_weights"]}
        return Encoding(outputs | weights, speech, pooled, detail)

    def _run(self, batch: list[Tensors]) -> list[Tensors]:
        has_room = self._batcher.lanes_to_borrow >= self._wide_lanes - 1
        session = self._wide_session if has_room else self._session
        results = (map(np.asarray, session.run(self._outputs, inputs)) for inputs in batch)
        return [dict(zip(self._outputs, each, strict=True)) for each in results]


def save_padding(folder: Path) -> None:
    """Samples the padding that follows a short sound."""
    session = open_graph(folder / "encoder.onnx", threads=0)  # All cores.
    hiss = np.random.default_rng(0).normal(0, 0.1, RATE_HZ // 2).astype(np.float32)
    widths = {each.name: each.shape[1] for each in session.get_inputs() if each.name.startswith("padding_")}
    no_rows = {name: np.zeros((0, width), np.float32) for name, width in widths.items()}
    nothing = Padding(np.zeros(0), np.zeros(0), no_rows)
    inputs = _inputs(LogMel(np.load(folder / "mel_filters.npy")), hiss, WINDOW_POSITIONS, 1, nothing)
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
