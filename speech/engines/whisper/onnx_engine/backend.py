"""Runs the converted graphs."""

import math
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import onnxruntime
from onnxruntime import InferenceSession

from ...interface import Audio, EngineOptions
from ..backend import Alignment, Decoding, Opening
from ..engine import WhisperEngine
from ..features import WINDOW_POSITIONS, LogMel, positions_of
from ..models import onnx_folder, source_digest
from ..vocabulary import Vocabulary
from .alignment import boundaries
from .search import Hypothesis, search
from .tree import TokenTree
from .window import window


class OnnxEngine(WhisperEngine):
    def __init__(self, options: EngineOptions) -> None:
        folder = onnx_folder(options.model, options.cache_dir)
        super().__init__(OnnxBackend(folder, options.threads), options.model, source_digest(folder))


class OnnxBackend:
    def __init__(self, folder: Path, threads: int) -> None:
        self.vocabulary = Vocabulary(folder / "tokenizer.json")
        self._log_mel = LogMel(np.load(folder / "mel_filters.npy"))
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.enable_mem_pattern = False  # It keeps a plan for each input shape, and few shapes recur.
        self._encoder, self._decoder = (
            InferenceSession(folder / name, options, ["CPUExecutionProvider"])
            for name in ("encoder.onnx", "decoder.onnx")
        )

    def encode(self, audio: Audio, exact: bool = False) -> "OnnxEncoded":
        kept = window(positions_of(audio), exact)
        weights = {"log_weights": kept.log_weights}
        mel = self._log_mel(audio, kept.convolved)
        names = [output.name for output in self._encoder.get_outputs()]
        outputs = self._encoder.run(
            names, {"mel": mel, "sources": kept.sources, "positions": kept.positions} | weights
        )
        inputs = dict(zip(names, map(np.asarray, outputs), strict=True)) | weights
        return OnnxEncoded(self._decoder, inputs, self.vocabulary, positions_of(audio))


class OnnxEncoded:
    def __init__(
        self, decoder: InferenceSession, audio: dict[str, np.ndarray], vocabulary: Vocabulary, positions: int
    ) -> None:
        self.approximate = len(audio["log_weights"]) < WINDOW_POSITIONS
        self._decoder = decoder
        self._audio = audio
        self._vocabulary = vocabulary
        self._positions = positions
        self._latest = Hypothesis()

    def language_probabilities(self) -> dict[str, float]:
        start, languages = self._vocabulary.start, self._vocabulary.languages
        (opening,) = TokenTree(self._decoder, self._audio).grow([((), [start])])
        scores = opening.control_scores[[token - start for token in languages.values()]]
        odds = np.exp(scores - scores.max())
        return dict(zip(languages, (odds / odds.sum()).tolist(), strict=True))

    def opening(self, task: list[int]) -> Opening:
        vocabulary = self._vocabulary
        predictions = TokenTree(self._decoder, self._audio).grow([((), task)])
        word_score = next(score for token, score in predictions[-1].candidates if token != vocabulary.end)
        return Opening(
            math.exp(predictions[0].control_scores[vocabulary.no_speech - vocabulary.start]), word_score
        )

    def decode(self, prompt: list[int], limit: int, beam_size: int, draft: Sequence[int] = ()) -> Decoding:
        end = self._vocabulary.end
        draft = tuple(draft[: limit - 1]) if beam_size == 1 else ()  # Other beams need every pass anyway.
        tree = TokenTree(self._decoder, self._audio)
        first = tree.grow([((), [*prompt, *draft])], unwanted=len(prompt) - 1)
        text = self._latest = search(tree, first, draft, beam_size, limit, end)
        finished = text.tokens[-1] == end
        candidates = [step.candidates for step in text.predictions]
        return Decoding(text.tokens[:-1] if finished else text.tokens, text.mean, finished, candidates)

    def align(self, task: list[int], tokens: Sequence[int]) -> Alignment:
        if self._latest.tokens[: len(tokens)] == tuple(tokens):
            predictions, scores = self._latest.predictions[: len(tokens) + 1], self._latest.scores
        else:
            tree = TokenTree(self._decoder, self._audio, asked=tokens)
            predictions = tree.grow([((), [*task, *tokens])], unwanted=len(task) - 1)
            scores = [step.asked_scores[place] for place, step in enumerate(predictions[:-1])]
        starts = boundaries(np.stack([step.attention[:, : self._positions] for step in predictions]))
        return Alignment([*starts, self._positions][: len(tokens) + 1], [math.exp(score) for score in scores])

    def predict(
        self, prompt: list[int], texts: Sequence[Sequence[int]], asked: list[int]
    ) -> list[np.ndarray]:
        branches = [((), prompt), *((tuple(range(len(prompt))), text) for text in texts)]
        predictions = TokenTree(self._decoder, self._audio, asked).grow(branches, unwanted=len(prompt) - 1)
        rows = (step.asked_scores for step in predictions)
        first = next(rows)
        return [np.stack([first, *islice(rows, len(text))]) for text in texts]
