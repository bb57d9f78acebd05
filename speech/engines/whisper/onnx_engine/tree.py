"""The decoder's state for one utterance, as a tree of tokens.

Beams and guessed continuations are branches in one key-value cache, and a mask shows each token only its
ancestors. So nothing is copied or reordered per beam, and all of them share the audio's keys.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from onnxruntime import InferenceSession

Lineage = tuple[int, ...]
"""Places in the cache, from the root down to a token."""


@dataclass(frozen=True)
class Prediction:
    """What the decoder expects after one token."""

    lineage: Lineage
    candidates: list[tuple[int, float]]
    """The likeliest tokens and their log probabilities, best first."""
    control_scores: np.ndarray
    """The log probabilities of the control tokens, from `Vocabulary.start` on."""
    asked_scores: np.ndarray
    """Those of the tokens that the tree was asked about."""
    attention: np.ndarray
    """[alignment heads, positions]"""


class TokenTree:
    def __init__(
        self, decoder: InferenceSession, audio: dict[str, np.ndarray], asked: Sequence[int] = ()
    ) -> None:
        self._decoder = decoder
        self._constants = audio | {"asked": np.array(asked, np.int64)}
        self._size = 0
        self._cache = {
            past.name: np.zeros((1, past.shape[1], 0, past.shape[3]), np.float32)
            for past in decoder.get_inputs()
            if past.name.startswith("past_")
        }

    def grow(self, branches: Sequence[tuple[Lineage, Sequence[int]]], unwanted: int = 0) -> list[Prediction]:
        """Adds each run below its lineage, in one pass. Predicts for all but the first `unwanted`."""
        tokens, lineages = [], []
        for lineage, run in branches:
            for token in run:
                lineage = (*lineage, self._size)
                self._size += 1
                tokens.append(token)
                lineages.append(lineage)
        mask = np.full((len(tokens), self._size), -1e9, np.float32)
        for row, lineage in enumerate(lineages):
            mask[row, lineage] = 0
        inputs = {
            "tokens": np.array([tokens], np.int64),
            "depths": np.array([len(lineage) - 1 for lineage in lineages], np.int64),
            "mask": mask[None, None],
            "wanted": np.arange(unwanted, len(tokens), dtype=np.int64),
        }
        outputs = map(np.asarray, self._decoder.run(None, inputs | self._constants | self._cache))
        candidates, scores, control_scores, asked_scores, attention, *cache = outputs
        self._cache = dict(zip(self._cache, cache, strict=True))
        return [
            Prediction(
                lineage,
                list(zip(candidates[row].tolist(), scores[row].tolist(), strict=True)),
                control_scores[row],
                asked_scores[row],
                attention[:, row],
            )
            for row, lineage in enumerate(lineages[unwanted:])
        ]
