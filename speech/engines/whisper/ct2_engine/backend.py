"""Runs a CTranslate2 model on the full window, since it takes no attention bias for a sparse one."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ...interface import Audio, EngineOptions
from ...mel import mel_filters
from ...model import Alignment, Decoding
from ..backend import CONTEXT_TOKENS, Detail, Opening, Wanted
from ..features import FFT_SAMPLES, WINDOW_POSITIONS, LogMel, positions_of
from ..vocabulary import Vocabulary
from .model import BatchedModel


class Ct2Backend:
    def __init__(self, folder: Path, options: EngineOptions) -> None:
        self.vocabulary = Vocabulary(folder / "tokenizer.json")
        self._model = BatchedModel(folder, options, self.vocabulary)
        self._log_mel = LogMel(mel_filters(self._model.mel_bins, FFT_SAMPLES))
        self.workers = self._model.workers

    async def encode(self, audio: Audio, detail: Detail = "usual") -> Ct2Encoding:
        encoding = await self._model.encode(self._log_mel(audio, WINDOW_POSITIONS)[0])
        return Ct2Encoding(self._model, encoding, self.vocabulary, positions_of(audio))


class Ct2Encoding:
    detail: Detail = "exact"

    def __init__(
        self, model: BatchedModel, encoding: np.ndarray, vocabulary: Vocabulary, positions: int
    ) -> None:
        self._model = model
        self._encoding = encoding
        self._vocabulary = vocabulary
        self._positions = positions

    async def anticipate(self, prompt: list[int], draft: Sequence[int]) -> None:
        """CTranslate2 keeps nothing from one call to the next."""

    async def language_probabilities(self) -> dict[str, float]:
        return {
            token[2:-2]: probability
            for token, probability in await self._model.detect_language(self._encoding)
        }

    async def opening(self, task: list[int]) -> Opening:
        result = await self._model.generate(self._encoding, task, limit=1, beam_size=1)
        # `generate` scores a token among those allowed, and `align` among all.
        (probability,) = (await self.align(task, result.sequences_ids[0])).probabilities
        return Opening(result.no_speech_prob, math.log(max(probability, 1e-9)))

    async def decode(self, prompt: list[int], wanted: Wanted) -> Decoding:
        limit = min(wanted.limit, CONTEXT_TOKENS // 2)
        result = await self._model.generate(self._encoding, prompt, limit, wanted.beam_size)
        generated = result.sequences_ids[0][:limit]
        tokens = tuple(token for token in generated if token < self._vocabulary.end)
        return Decoding(tokens, result.scores[0], len(generated) < limit)

    async def predict(
        self, prompt: list[int], texts: Sequence[Sequence[int]], asked: list[int]
    ) -> list[np.ndarray]:
        logits = [await self._model.logits(self._encoding, prompt, text) for text in texts]
        return [np.stack([self._log_probabilities(step)[asked] for step in steps]) for steps in logits]

    def _log_probabilities(self, logits: np.ndarray) -> np.ndarray:
        values = logits[: self._vocabulary.no_timestamps]
        values -= values.max()
        return values - np.log(np.exp(values).sum())

    async def align(self, task: list[int], tokens: Sequence[int]) -> Alignment:
        result = await self._model.align(self._encoding, task, tokens, 2 * self._positions)
        steps, positions = np.array(result.alignments).T
        starts = positions[np.searchsorted(steps, np.arange(len(tokens) + 1)).clip(max=len(steps) - 1)]
        return Alignment(starts.clip(0).tolist(), result.text_token_probs)
