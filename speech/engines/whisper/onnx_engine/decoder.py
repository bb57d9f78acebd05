"""Runs the decoder for several utterances in one pass.

Most of a pass goes to reading the weights, so a few more tokens cost little. Each utterance has a seat, with
attention of its own and nothing to pad or copy. Its results do not depend on who sits beside it.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from onnxruntime import InferenceSession

from ...batching import Batcher
from .padding import Tensors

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
    """The mask, the cache and the audio."""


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
    def __init__(self, session: InferenceSession, batcher: Batcher) -> None:
        self._session = session
        self._batcher = batcher
        self._outputs = [each.name for each in session.get_outputs()]
        self._vacant = {
            each.name: np.zeros([size if isinstance(size, int) else 0 for size in each.shape], np.float32)
            for each in session.get_inputs()
            if each.name.startswith("seat_")
        }
        self.empty_cache = {
            name.removeprefix(seated(0, "")): empty
            for name, empty in self._vacant.items()
            if name.startswith(seated(0, "past_"))
        }

    def __call__(self, step: Step) -> Outcome:
        return self._batcher.call(self._run, step, most=SEATS)

    def _run(self, steps: list[Step]) -> list[Outcome]:
        tokens, depths, wanted, inputs = [], [], [], dict(self._vacant)
        for seat, step in enumerate(steps):
            wanted += range(len(tokens) + step.unwanted, len(tokens) + len(step.tokens))
            tokens += step.tokens
            depths += step.depths
            inputs |= {seated(seat, name): tensor for name, tensor in step.seated.items()}
        counts = [len(step.tokens) for step in steps] + [0] * (SEATS - len(steps))
        shared = {"tokens": [tokens], "depths": depths, "wanted": wanted, "counts": counts}
        inputs |= {name: np.array(values, np.int64) for name, values in shared.items()}
        inputs["asked"] = np.concatenate([step.asked for step in steps])
        outputs = map(np.asarray, self._session.run(None, inputs))
        return list(self._share_out(dict(zip(self._outputs, outputs, strict=True)), steps))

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
                {name: outputs[seated(seat, f"next_{name}")] for name in self.empty_cache},
            )


def seated(seat: int, name: str) -> str:
    return f"seat_{seat}_{name}"
