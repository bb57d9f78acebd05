"""Runs the decoder for several utterances in one pass.

Most of a pass goes to reading the weights, so a few more tokens cost little. Each utterance has a seat, with
attention of its own and nothing to pad or copy. Its results do not depend on who sits beside it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np
from onnxruntime import InferenceSession

from ...onnx.runtime import Tensors, run_graph
from ...streams import Pass

SEATS = 4


@dataclass(frozen=True)
class Step:
    """One utterance's part in a pass."""

    tokens: list[int]
    depths: list[int]
    unwanted: int
    """How many of the first tokens need no prediction."""
    asked: np.ndarray
    seated: Tensors
    """The mask, the audio and, after the first pass, the cache."""


@dataclass(frozen=True)
class Outcome:
    """All but the cache have a row for each wanted token."""

    candidates: np.ndarray
    scores: np.ndarray
    control_scores: np.ndarray
    asked_scores: np.ndarray
    attention: np.ndarray
    cache: Tensors


class Decoder:
    def __init__(self, session: InferenceSession) -> None:
        self._session = session
        names = [each.name for each in session.get_outputs()]
        self._shared_outputs = [name for name in names if not name.startswith("seat_")]
        self._seat_outputs = [
            [name for name in names if name.startswith(seated(n, ""))] for n in range(SEATS)
        ]
        self._caches = [name.partition("next_")[2] for name in self._seat_outputs[0] if "next_" in name]

    async def __call__(self, step: Step) -> Outcome:
        return await Pass(self._run, step, share=1 / SEATS)

    def _run(self, steps: list[Step]) -> list[Outcome]:
        tokens, depths, wanted, inputs = [], [], [], {}
        for seat, step in enumerate(steps):
            wanted += range(len(tokens) + step.unwanted, len(tokens) + len(step.tokens))
            tokens += step.tokens
            depths += step.depths
            inputs |= {seated(seat, name): tensor for name, tensor in step.seated.items()}
        counts = [len(step.tokens) for step in steps] + [0] * (SEATS - len(steps))
        shared = {"tokens": [tokens], "depths": depths, "wanted": wanted, "counts": counts}
        inputs |= {name: np.array(values, np.int64) for name, values in shared.items()}
        inputs["asked"] = np.concatenate([step.asked for step in steps])
        names = [*self._shared_outputs, *chain(*self._seat_outputs[: len(steps)])]
        return list(self._share_out(run_graph(self._session, names, inputs), steps))

    def _share_out(self, outputs: Tensors, steps: list[Step]) -> Iterator[Outcome]:
        rows = columns = slice(0, 0)
        for seat, step in enumerate(steps):
            rows = slice(rows.stop, rows.stop + len(step.tokens) - step.unwanted)
            columns = slice(columns.stop, columns.stop + len(step.asked))
            yield Outcome(
                outputs["candidates"][rows],
                outputs["scores"][rows],
                outputs["control_scores"][rows],
                outputs["asked_scores"][rows, columns],
                outputs[seated(seat, "attention")][:, step.unwanted :, 0].swapaxes(0, 1),
                {name: outputs[seated(seat, f"next_{name}")] for name in self._caches},
            )


def seated(seat: int, name: str) -> str:
    return f"seat_{seat}_{name}"
