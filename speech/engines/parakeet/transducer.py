"""Runs the predictor and the joint network, for the texts of several utterances in one pass."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..onnx.runtime import open_graph, run_graph
from ..streams import Pass
from .layout import Layout

PASS_ROWS = 64


@dataclass(frozen=True)
class Query:
    """Asks what follows a text at each of some frames."""

    token: int
    """The text's last, or the blank if it is empty."""
    state: np.ndarray
    """The predictor's, before that token."""
    frames: np.ndarray


@dataclass(frozen=True)
class Scores:
    """Log probabilities, with a row for each frame."""

    tokens: np.ndarray
    durations: np.ndarray
    """Of going on by 0, 1, 2 or more frames."""
    state: np.ndarray
    """The predictor's, after the text."""


class Transducer:
    def __init__(self, folder: Path, layout: Layout, threads: int) -> None:
        self.blank, self.max_symbols = layout.blank, layout.max_symbols
        self.first_state = np.zeros(layout.state_size, np.float32)
        self._session = open_graph(folder / "transducer.onnx", threads)

    async def __call__(self, queries: Sequence[Query]) -> list[Scores]:
        return await Pass(self._run, queries, sum(len(query.frames) for query in queries) / PASS_ROWS)

    def _run(self, batch: list[Sequence[Query]]) -> list[list[Scores]]:
        queries = [query for each in batch for query in each]
        counts = [len(query.frames) for query in queries]
        inputs = {
            "tokens": np.array([query.token for query in queries], np.int64),
            "states": np.array([query.state for query in queries]),
            "frames": np.concatenate([query.frames for query in queries]),
            "owns": np.arange(len(queries)).repeat(counts),
        }
        names = ["token_scores", "duration_scores", "next_states"]
        tokens, durations, states = run_graph(self._session, names, inputs).values()
        rows = (
            slice(end - count, end) for end, count in zip(np.cumsum(counts).tolist(), counts, strict=True)
        )
        scores = (Scores(tokens[own], durations[own], state) for own, state in zip(rows, states, strict=True))
        return [[next(scores) for _ in each] for each in batch]
