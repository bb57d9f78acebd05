"""A CTranslate2 model, called for one utterance at a time. Calls that coincide go through it as one batch."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ctranslate2
import numpy as np

from ...interface import EngineOptions
from ...streams import Pass, blocking
from ..vocabulary import Vocabulary

GPU_WORKERS = 2
"""So that a short call need not wait for a long batch."""

_LIBRARY: Any = ctranslate2  # Its compiled classes have no type stubs.


@dataclass(frozen=True)
class _Generation:
    encoding: np.ndarray
    prompt: list[int]
    limit: int
    beam_size: int


@dataclass(frozen=True)
class _Timing:
    encoding: np.ndarray
    task: list[int]
    tokens: list[int]
    frames: int


class BatchedModel:
    """Encodings are held in host memory, since CTranslate2 cannot split or join them on a device."""

    def __init__(self, folder: Path, options: EngineOptions, vocabulary: Vocabulary) -> None:
        on_gpu = options.device == "cuda"
        wanted = "float16" if on_gpu else "int8"
        self.workers = min(
            options.workers, GPU_WORKERS if on_gpu else max((os.cpu_count() or 1) // options.threads, 1)
        )
        self._model = _LIBRARY.models.Whisper(
            str(folder),
            options.device,
            compute_type=wanted if wanted in _LIBRARY.get_supported_compute_types(options.device) else "auto",
            inter_threads=self.workers,
            intra_threads=options.threads,
        )
        self.mel_bins: int = self._model.n_mels
        self._share = 1 / options.workers if self.workers < options.workers else 1
        self._banned = [*vocabulary.annotations(), *range(vocabulary.start, vocabulary.no_timestamps + 1)]

    async def encode(self, mel: np.ndarray) -> np.ndarray:
        return await Pass(self._encode, mel, self._share)

    async def detect_language(self, encoding: np.ndarray) -> list[tuple[str, float]]:
        return await Pass(self._detect_language, encoding, self._share)

    async def generate(self, encoding: np.ndarray, prompt: list[int], limit: int, beam_size: int) -> Any:
        """It may go on past `limit`, up to the largest in its batch."""
        kind = len(prompt), beam_size, limit == 1
        return await Pass(self._generate, _Generation(encoding, prompt, limit, beam_size), self._share, kind)

    async def align(self, encoding: np.ndarray, task: list[int], tokens: Sequence[int], frames: int) -> Any:
        return await Pass(
            self._align, _Timing(encoding, task, list(tokens), frames), self._share, tuple(task)
        )

    async def logits(self, encoding: np.ndarray, prompt: list[int], text: Sequence[int]) -> list[np.ndarray]:
        """After the prompt, and after each token of `text`."""
        steps = len(text) + 1
        forced = _Generation(encoding, [*prompt, *text], steps, 1)
        unfiltered = {"suppress_tokens": [], "suppress_blank": False, "return_logits_vocab": True}
        (result,) = await blocking(lambda: self._generate([forced], **unfiltered))
        on_host = (
            step.to(_LIBRARY.DataType.float32).to_device(_LIBRARY.Device.cpu)
            for step in result.logits[0][:steps]
        )
        return [np.array(step).ravel() for step in on_host]

    def _encode(self, mels: list[np.ndarray]) -> list[np.ndarray]:
        return [row.copy() for row in np.asarray(self._model.encode(_stacked(mels), to_cpu=True))]

    def _detect_language(self, encodings: list[np.ndarray]) -> list[list[tuple[str, float]]]:
        return self._model.detect_language(_stacked(encodings))

    def _generate(self, batch: list[_Generation], **options: Any) -> list[Any]:
        limit = max(each.limit for each in batch)
        return self._model.generate(
            _stacked([each.encoding for each in batch]),
            [each.prompt for each in batch],
            beam_size=batch[0].beam_size,
            max_length=limit + max(limit, len(batch[0].prompt) - 1),  # At most half of it is generated.
            return_scores=True,
            return_no_speech_prob=True,
            **{"suppress_tokens": self._banned} | options,
        )

    def _align(self, batch: list[_Timing]) -> list[Any]:
        encodings = _stacked([each.encoding for each in batch])
        texts, frames = [each.tokens for each in batch], [each.frames for each in batch]
        return self._model.align(encodings, batch[0].task[:-1], texts, frames)


def _stacked(rows: list[np.ndarray]) -> Any:
    return _LIBRARY.StorageView.from_array(np.stack(rows))
