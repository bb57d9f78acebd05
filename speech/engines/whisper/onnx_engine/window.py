"""Sparse padding: a weighted sample of Whisper's 30 s of padding stands for all of it."""

from dataclasses import dataclass

import numpy as np

from ..features import WINDOW_POSITIONS

DENSE_PADDING = 25
STRIDE = 17
DENSE_TAIL = 4
_CONVOLVED_PADDING = 5


@dataclass(frozen=True)
class Window:
    """The encoder positions that are computed."""

    positions: np.ndarray
    log_weights: np.ndarray
    """Of how many positions each stands for. Added to an attention score, it counts the key that often."""
    convolved: int
    """How many positions the convolutions see: their output is the same all along the padding."""
    sources: np.ndarray
    """For each position, the output of the convolutions that it takes."""


def window(speech_positions: int, exact: bool) -> Window:
    tail = WINDOW_POSITIONS - DENSE_TAIL
    dense = tail if exact else min(speech_positions + DENSE_PADDING, tail)
    edges = np.r_[:dense, dense:tail:STRIDE, tail : WINDOW_POSITIONS + 1]
    weights = np.diff(edges)
    positions = edges[:-1] + weights // 2
    convolved = min(speech_positions + _CONVOLVED_PADDING, WINDOW_POSITIONS)
    sources = np.minimum(positions, convolved - 2)
    sources[-1] = convolved - 1  # The last one differs: it sees the edge.
    return Window(positions, np.log(weights, dtype=np.float32), convolved, sources)
