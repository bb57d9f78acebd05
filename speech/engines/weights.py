"""A checkpoint in the Transformers layout, read without torch."""

import json
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401  # Teaches numpy bfloat16.
import numpy as np
from safetensors import safe_open

from ..errors import AuricleError


class Weights:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.config = read_json(folder / "config.json")
        self._places: dict[str, tuple[Path, str]] = {}
        for path in sorted(folder.glob("model*.safetensors")):
            with safe_open(path, "np") as shard:
                self._places |= {key.removeprefix("model."): (path, key) for key in shard.keys()}  # noqa: SIM118
        if not self._places:
            raise AuricleError("invalid_model", f"{folder} has no model.safetensors; pickles are not read.")

    def __contains__(self, name: str) -> bool:
        return name in self._places

    def __getitem__(self, name: str) -> np.ndarray:
        """A file that stayed open would keep in memory all that has been read of it."""
        path, key = self._places[name]
        with safe_open(path, "np") as shard:
            return shard.get_tensor(key).astype(np.float32, copy=False)

    def linear(self, *names: str) -> tuple[np.ndarray, np.ndarray]:
        """The weight and bias of layers that share an input, as one layer."""
        weights = [self[f"{name}.weight"] for name in names]
        biases = [
            self[f"{name}.bias"] if f"{name}.bias" in self else np.zeros(len(weight), np.float32)
            for name, weight in zip(names, weights, strict=True)
        ]
        return np.concatenate(weights), np.concatenate(biases)


def read_json(path: Path) -> dict[str, Any]:
    return json.loads(path.read_bytes()) if path.is_file() else {}
