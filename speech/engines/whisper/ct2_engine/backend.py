"""Runs a CTranslate2 model on the full window, since it takes no attention bias for a sparse one."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ...interface import Audio, EngineOptions
from ..backend import CONTEXT_TOKENS, Alignment, Decoding, Detail, Opening, Wanted
from ..engine import WhisperEngine
from ..features import WINDOW_POSITIONS, LogMel, mel_filters, positions_of
from ..models import ct2_folder, source_digest
from ..vocabulary import Vocabulary
from .model import BatchedModel


class FasterWhisperEngine(WhisperEngine):
    def __init__(self, options: EngineOptions) -> None:
        folder = ct2_folder(options.model, options.cache_dir)
        super().__init__(Ct2Backend(folder, options), options.model, source_digest(folder))


class Ct2Backend:
    def __init__(self, folder: Path, options: EngineOptions) -> None:
        self.vocabulary = Vocabulary(folder / "tokenizer.json")
        self._model = BatchedModel(folder, options, self.vocabulary)
        self._log_mel = LogMel(mel_filters(self._model.mel_bins))

    def encode(self, audio: Audio, detail: Detail = "usual") -> "Ct2Encoded":
        encoding = self._model.encode(self._log_mel(audio, WINDOW_POSITIONS)[0])
        return Ct2Encoded(self._model, encoding, self.vocabulary, positions_of(audio))


class Ct2Encoded:
    detail: Detail = "exact"

    def __init__(
        self, model: BatchedModel, encoding: np.ndarray, vocabulary: Vocabulary, positions: int
    ) -> None:
        self._model = model
        self._encoding = encoding
        self._vocabulary = vocabulary
        self._positions = positions

    def anticipate(self, prompt: list[int], draft: Sequence[int]) -> None:
        """CTranslate2 keeps nothing from one call to the next."""

    def language_probabilities(self) -> dict[str, float]:
        return {
            token[2:-2]: probability for token, probability in self._model.detect_language(self._encoding)
        }

    def opening(self, task: list[int]) -> Opening:
        result = self._model.generate(self._encoding, task, limit=1, beam_size=1)
        # `generate` scores a token among those allowed, and `align` among all.
        (probability,) = self.align(task, result.sequences_ids[0]).probabilities
        return Opening(result.no_speech_prob, math.log(max(probability, 1e-9)))

    def decode(self, prompt: list[int], wanted: Wanted) -> Decoding:
        limit = min(wanted.limit, CONTEXT_TOKENS // 2)
        result = self._model.generate(self._encoding, prompt, limit, wanted.beam_size)
        generated = result.sequences_ids[0][:limit]
        tokens = tuple(token for token in generated if token < self._vocabulary.end)
        return Decoding(tokens, result.scores[0], len(generated) < limit)

    def predict(
        self, prompt: list[int], texts: Sequence[Sequence[int]], asked: list[int]
    ) -> list[np.ndarray]:
        logits = (self._model.logits(self._encoding, prompt, text) for text in texts)
        return [np.stack([self._log_probabilities(step)[asked] for step in steps]) for steps in logits]

    def _log_probabilities(self, logits: np.ndarray) -> np.ndarray:
        values = logits[: self._vocabulary.no_timestamps]
        values -= values.max()
        return values - np.log(np.exp(values).sum())

    def align(self, task: list[int], tokens: Sequence[int]) -> Alignment:
        result = self._model.align(self._encoding, task, tokens, 2 * self._positions)
        steps, positions = np.array(result.alignments).T
        starts = positions[np.searchsorted(steps, np.arange(len(tokens) + 1)).clip(max=len(steps) - 1)]
        return Alignment(starts.clip(0).tolist(), result.text_token_probs)
