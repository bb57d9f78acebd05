"""The decoder's state for one utterance, as a tree of tokens.

Beams and guessed continuations are branches in one key-value cache, and a mask shows each token only its
ancestors. So nothing is copied or reordered per beam, and all of them share the audio's keys.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...onnx.runtime import Tensors
from .decoder import Decoder, Step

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
    def __init__(self, decoder: Decoder, audio: Tensors, asked: Sequence[int] = ()) -> None:
        self._decoder = decoder
        self._audio = audio
        self._asked = np.array(asked, np.int64)
        self._size = 0
        self._cache: Tensors = {}

    async def grow(
        self, branches: Sequence[tuple[Lineage, Sequence[int]]], unwanted: int = 0
    ) -> list[Prediction]:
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
        depths = [len(lineage) - 1 for lineage in lineages]
        seated = self._audio | self._cache | {"mask": mask[None, None]}
        outcome = await self._decoder(Step(tokens, depths, unwanted, self._asked, seated))
        self._cache = outcome.cache
        return [
            Prediction(
                lineage,
                list(zip(outcome.candidates[row].tolist(), outcome.scores[row].tolist(), strict=True)),
                outcome.control_scores[row],
                outcome.asked_scores[row],
                outcome.attention[row],
            )
            for row, lineage in enumerate(lineages[unwanted:])
        ]
