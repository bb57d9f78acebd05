"""Runs a CTranslate2 model on the full window, since it takes no attention bias for a sparse one."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import ctranslate2
import numpy as np

from ...interface import Audio, EngineOptions
from ..backend import CONTEXT_TOKENS, Alignment, Decoding, Opening
from ..engine import WhisperEngine
from ..features import WINDOW_POSITIONS, LogMel, mel_filters, positions_of
from ..models import ct2_folder, source_digest
from ..vocabulary import Vocabulary


class FasterWhisperEngine(WhisperEngine):
    def __init__(self, options: EngineOptions) -> None:
        folder = ct2_folder(options.model, options.cache_dir)
        super().__init__(Ct2Backend(folder, options), options.model, source_digest(folder))


class Ct2Backend:
    def __init__(self, folder: Path, options: EngineOptions) -> None:
        library: Any = ctranslate2  # Its compiled classes have no type stubs.
        wanted = "float16" if options.device == "cuda" else "int8"
        self.model = library.models.Whisper(
            str(folder),
            options.device,
            compute_type=wanted if wanted in library.get_supported_compute_types(options.device) else "auto",
            inter_threads=options.workers,
            intra_threads=options.threads,
        )
        self.vocabulary = Vocabulary(folder / "tokenizer.json")
        control = range(self.vocabulary.start, self.vocabulary.no_timestamps + 1)
        self.banned = [*self.vocabulary.annotations(), *control]
        self._log_mel = LogMel(mel_filters(self.model.n_mels))
        self.host = library.Device.cpu
        self.float32 = library.DataType.float32
        self._storage = library.StorageView.from_array

    def encode(self, audio: Audio, exact: bool = False) -> "Ct2Encoded":
        output = self.model.encode(self._storage(self._log_mel(audio, WINDOW_POSITIONS)))
        return Ct2Encoded(self, output, positions_of(audio))


class Ct2Encoded:
    approximate = False

    def __init__(self, backend: Ct2Backend, output: Any, positions: int) -> None:
        self._backend = backend
        self._output = output
        self._positions = positions

    def language_probabilities(self) -> dict[str, float]:
        (heard,) = self._backend.model.detect_language(self._output)
        return {token[2:-2]: probability for token, probability in heard}

    def opening(self, task: list[int]) -> Opening:
        result = self._generate(task, limit=1, beam_size=1)
        # `generate` scores a token among those allowed, and `align` among all.
        (probability,) = self.align(task, result.sequences_ids[0]).probabilities
        return Opening(result.no_speech_prob, math.log(max(probability, 1e-9)))

    def decode(self, prompt: list[int], limit: int, beam_size: int, draft: Sequence[int] = ()) -> Decoding:
        limit = min(limit, CONTEXT_TOKENS // 2)
        result = self._generate(prompt, limit, beam_size)
        tokens = tuple(token for token in result.sequences_ids[0] if token < self._backend.vocabulary.end)
        return Decoding(tokens, result.scores[0], len(result.sequences_ids[0]) < limit)

    def predict(
        self, prompt: list[int], texts: Sequence[Sequence[int]], asked: list[int]
    ) -> list[np.ndarray]:
        unfiltered = {"suppress_tokens": [], "suppress_blank": False, "return_logits_vocab": True}
        results = (self._generate([*prompt, *text], len(text) + 1, 1, **unfiltered) for text in texts)
        return [
            np.stack([self._log_probabilities(step)[asked] for step in result.logits[0][: len(text) + 1]])
            for text, result in zip(texts, results, strict=True)
        ]

    def _log_probabilities(self, logits: Any) -> np.ndarray:
        backend = self._backend
        values = np.array(logits.to(backend.float32).to_device(backend.host))
        values = values.ravel()[: backend.vocabulary.no_timestamps]
        values -= values.max()
        return values - np.log(np.exp(values).sum())

    def _generate(self, prompt: list[int], limit: int, beam_size: int, **options: Any) -> Any:
        (result,) = self._backend.model.generate(
            self._output,
            [prompt],
            beam_size=beam_size,
            max_length=limit + max(limit, len(prompt) - 1),  # At most half of it is generated.
            return_scores=True,
            return_no_speech_prob=True,
            **{"suppress_tokens": self._backend.banned} | options,
        )
        return result

    def align(self, task: list[int], tokens: Sequence[int]) -> Alignment:
        (result,) = self._backend.model.align(self._output, task[:-1], [list(tokens)], 2 * self._positions)
        steps, positions = np.array(result.alignments).T
        starts = positions[np.searchsorted(steps, np.arange(len(tokens) + 1)).clip(max=len(steps) - 1)]
        return Alignment(starts.clip(0).tolist(), result.text_token_probs)
