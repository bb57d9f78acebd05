"""A weighted sample of the keys and values of Whisper's padding, which hardly depend on the speech."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...onnx.runtime import Tensors
from ..features import WINDOW_POSITIONS

STRIDE = 17
DENSE_TAIL = 4


@dataclass(frozen=True)
class Padding:
    positions: np.ndarray
    weights: np.ndarray
    """How many positions each stands for."""
    rows: Tensors
    """The keys and the values of each layer."""

    @classmethod
    def sample(cls, rows: Tensors, start: int) -> Padding:
        """From the rows of a whole window, which is padding from `start` on.

        Large models park their attention on a few positions, and write nonsense without them. So those that
        are least like their neighbours, one for each layer, stand for themselves.
        """
        tail = WINDOW_POSITIONS - DENSE_TAIL
        stretches = np.split(np.arange(WINDOW_POSITIONS), np.r_[STRIDE:tail:STRIDE, tail:WINDOW_POSITIONS])
        oddness = np.zeros(WINDOW_POSITIONS)
        for layer in rows.values():
            usual = np.concatenate([np.tile(np.median(layer[each], 0), (len(each), 1)) for each in stretches])
            distance = np.linalg.norm(layer - usual, axis=1)
            oddness = np.maximum(oddness, distance / (distance[start:].mean() + 1e-9))
        odd = start + np.argsort(oddness[start:])[-len(rows) // 2 :]
        groups = [*odd[:, None], *filter(len, (np.setdiff1d(each, odd) for each in stretches))]
        positions, weights = np.array(sorted((each[len(each) // 2], len(each)) for each in groups)).T
        return cls(positions, weights, {name: layer[positions] for name, layer in rows.items()})

    @classmethod
    def load(cls, folder: Path) -> Padding:
        stored = dict(np.load(folder / "padding.npz"))
        return cls(stored.pop("positions"), stored.pop("weights"), stored)

    def save(self, folder: Path) -> None:
        stored = self.rows | {"positions": self.positions, "weights": self.weights}
        np.savez(folder / "padding.npz", allow_pickle=False, **stored)

    def from_position(self, position: int) -> Padding:
        first = self.positions.searchsorted(position)
        rows = {name: layer[first:] for name, layer in self.rows.items()}
        return Padding(self.positions[first:], self.weights[first:], rows)
