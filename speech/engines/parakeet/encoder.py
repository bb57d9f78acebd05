"""Runs the encoder on a whole utterance, or on the frames that follow a cached past.

Each pass reads 600 MB of weights, which takes as long as computing a second of audio. So short pieces of
several utterances go together.
"""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from onnxruntime import InferenceSession

from ..interface import Audio, EngineOptions
from ..mel import MelBank, load_filters
from ..onnx.runtime import Tensors, WideGraph, run_graph
from .features import log_mel
from .layout import MAX_FRAMES, SUBSAMPLING, Layout

PASS_FRAMES = 80
"""With this many, reading the weights is a small part of a pass, and more company would only delay it."""
PAST_FRAMES = 40
"""How far back a caption attends. Each takes 200 kB."""
SUBSAMPLED_AT_ONCE = 32
"""The first convolution's output is 250 kB a frame, and should stay in the processor's cache."""
_MASKED = -1e9


@dataclass(frozen=True)
class Past:
    """What the frames before `end` have left in each stage: keys, values and the convolution's input."""

    end: int
    stages: tuple[Tensors, ...]


@dataclass(frozen=True)
class _Piece:
    x: np.ndarray
    past: Tensors
    kept: int
    """How many of its frames to add to the past."""


class Encoder:
    def __init__(self, folder: Path, layout: Layout, options: EngineOptions) -> None:
        self._layout = layout
        self._bank = MelBank(load_filters(folder))
        self._subsampling = WideGraph(folder / "subsampling.onnx", options, _subsample)
        self._stages = [
            WideGraph(folder / f"encoder_{number}.onnx", options, partial(self._run_stage, layers))
            for number, layers in enumerate(layout.stages)
        ]

    async def __call__(
        self, audio: Audio, past: Past | None, kept_until: int
    ) -> tuple[np.ndarray, Past | None]:
        """The frames from the past's end on, and the past that ends at `kept_until` if that is later."""
        mel, start = log_mel(audio, self._bank), past.end if past else 0
        share = (-(-len(mel) // SUBSAMPLING) - start) / PASS_FRAMES
        x, kept, stages = await self._subsampling.run((mel, start), share), max(kept_until - start, 0), []
        for number, stage in enumerate(self._stages):
            x, left = await stage.run(_Piece(x, past.stages[number] if past else {}, kept), share)
            stages.append(left)
        return x, Past(kept_until, tuple(stages)) if kept else past

    def _run_stage(
        self, layers: range, session: InferenceSession, pieces: list[_Piece]
    ) -> list[tuple[np.ndarray, Tensors]]:
        layout, counts = self._layout, np.array([len(piece.x) for piece in pieces])
        pasts = np.array([piece.past[f"keys_{layers[0]}"].shape[-2] if piece.past else 0 for piece in pieces])
        inputs = _arrangement(counts, pasts) | {"x": np.concatenate([piece.x for piece in pieces])}
        by_head = (layout.heads, pasts.max(), layout.width // layout.heads)
        shapes = {"keys": by_head, "values": by_head, "signal": (layout.conv_reach, layout.width)}
        cached = {f"{part}_{layer}": shape for layer in layers for part, shape in shapes.items()}
        for name, shape in cached.items():
            inputs[f"past_{name}"] = _stacked([piece.past.get(name) for piece in pieces], shape)
        outputs = run_graph(session, ["y", *(cached if any(piece.kept for piece in pieces) else ())], inputs)

        def left_by(number: int, name: str) -> np.ndarray:
            end, kept = cached[name][-2] + pieces[number].kept, pasts[number] + pieces[number].kept
            size = layout.conv_reach if name.startswith("signal") else min(kept, PAST_FRAMES)
            return outputs[name][number, ..., end - size : end, :].copy()

        return [
            (y, {name: left_by(number, name) for name in cached} if pieces[number].kept else {})
            for number, y in enumerate(np.split(outputs["y"], counts.cumsum()[:-1]))
        ]


def _subsample(session: InferenceSession, batch: list[tuple[np.ndarray, int]]) -> list[np.ndarray]:
    """A frame depends on the features of the one before, which is computed again and dropped."""

    def frames_from(mel: np.ndarray, start: int) -> np.ndarray:
        lead = min(start, 1)
        rows = mel[(start - lead) * SUBSAMPLING : (start + SUBSAMPLED_AT_ONCE) * SUBSAMPLING]
        return run_graph(session, ["x"], {"mel": rows[None, None]})["x"][lead:]

    return [
        np.concatenate(
            [frames_from(mel, at) for at in range(start, -(-len(mel) // SUBSAMPLING), SUBSAMPLED_AT_ONCE)]
        )
        for mel, start in batch
    ]


def _arrangement(counts: np.ndarray, pasts: np.ndarray) -> Tensors:
    """How pieces of these lengths lie side by side: the pasts end together, and the new frames follow."""
    new, past = counts.max(), pasts.max()
    is_frame = np.arange(new) < counts[:, None]
    is_key = np.concatenate([np.arange(past) >= past - pasts[:, None], is_frame], axis=1)
    distances = past + 2 * new
    sizes = {
        "first_distance": [MAX_FRAMES - past - new],
        "end_distance": [MAX_FRAMES + new],
        "shift_start": [new - 1],
        "shift_end": [new - 1 + new * (distances - 1)],
        "shifted_shape": [0, 0, new, distances - 1],
        "key_count": [past + new],
    }
    return {name: np.array(size, np.int64) for name, size in sizes.items()} | {
        "rows": ((counts.cumsum() - counts)[:, None] + np.arange(new)) * is_frame,
        "places": np.flatnonzero(is_frame),
        "is_frame": is_frame[..., None].astype(np.float32),
        "mask": np.where(is_key, 0, _MASKED).astype(np.float32)[:, None, None],
    }


def _stacked(pasts: list[np.ndarray | None], shape: tuple[int, ...]) -> np.ndarray:
    if len(pasts) == 1 and pasts[0] is not None:
        return pasts[0][None]
    stack = np.zeros((len(pasts), *shape), np.float32)
    for row, past in zip(stack, pasts, strict=True):
        if past is not None:
            row[..., -past.shape[-2] :, :] = past
    return stack
