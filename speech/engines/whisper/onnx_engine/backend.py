"""Runs the converted graphs."""

import math
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from ...interface import Audio, EngineOptions
from ...model import Alignment, Decoding, Tokens
from ...onnx.runtime import open_graph
from ..backend import CONTEXT_TOKENS, Detail, Opening, Wanted
from ..vocabulary import Vocabulary
from .alignment import boundaries
from .decoder import Decoder
from .encoder import Encoder, Keys
from .search import Hypothesis, Known, search
from .tree import Prediction, TokenTree

EDGE_POSITIONS = 14
KEYS_PAST_THE_END = 3


class OnnxBackend:
    def __init__(self, folder: Path, options: EngineOptions) -> None:
        self.vocabulary = Vocabulary(folder / "tokenizer.json")
        self.workers = options.workers
        self._encoder = Encoder(folder, options)
        self._decoder = Decoder(open_graph(folder / "decoder.onnx", options.threads))

    async def encode(self, audio: Audio, detail: Detail = "usual") -> OnnxEncoding:
        return OnnxEncoding(self._decoder, await self._encoder(audio, detail), self.vocabulary)


class OnnxEncoding:
    def __init__(self, decoder: Decoder, keys: Keys, vocabulary: Vocabulary) -> None:
        self.detail: Detail = keys.detail
        self._decoder = decoder
        self._audio = keys.inputs
        self._positions, self._pooled = keys.positions, keys.pooled
        self._vocabulary = vocabulary
        self._latest = Hypothesis()
        self._begun: dict[Tokens, tuple[TokenTree, Known]] = {}  # By prompt.
        self._after_start: Prediction | None = None

    async def anticipate(self, prompt: list[int], draft: Sequence[int]) -> None:
        await self._begin(prompt, draft)

    async def language_probabilities(self) -> dict[str, float]:
        start, languages = self._vocabulary.start, self._vocabulary.languages
        scores = (await self._control_scores())[[token - start for token in languages.values()]]
        odds = np.exp(scores - scores.max())
        return dict(zip(languages, (odds / odds.sum()).tolist(), strict=True))

    async def opening(self, task: list[int]) -> Opening:
        vocabulary = self._vocabulary
        _, known = await self._begin(task)
        word_score = next(score for token, score in known[()].candidates if token != vocabulary.end)
        return Opening(
            math.exp((await self._control_scores())[vocabulary.no_speech - vocabulary.start]), word_score
        )

    async def decode(self, prompt: list[int], wanted: Wanted) -> Decoding:
        end = self._vocabulary.end
        begun = await self._begin(prompt, wanted.draft)
        text = self._latest = await search(*begun, wanted, end, self._is_at_edge if wanted.cut_off else None)
        finished = text.tokens[-1] == end
        candidates = [step.candidates for step in text.predictions]
        return Decoding(text.tokens[:-1] if finished else text.tokens, text.mean, finished, candidates)

    def _is_at_edge(self, prediction: Prediction) -> bool:
        """Whether the decoder listens to the very end of the audio, where it would guess at half a word."""
        attention = prediction.attention[:, : self._positions // self._pooled + KEYS_PAST_THE_END]
        return int(attention.mean(axis=0).argmax()) * self._pooled >= self._positions - EDGE_POSITIONS

    async def _begin(self, prompt: list[int], draft: Sequence[int] = ()) -> tuple[TokenTree, Known]:
        """A prompt's first pass, which takes along the draft and, if it is unread, the bare start token."""
        if tuple(prompt) not in self._begun:
            draft = tuple(draft[: CONTEXT_TOKENS - len(prompt)])
            tree = TokenTree(self._decoder, self._audio)
            start = [] if self._after_start else [self._vocabulary.start]
            predictions = await tree.grow([((), [*prompt, *draft]), ((), start)], unwanted=len(prompt) - 1)
            self._after_start = self._after_start or predictions.pop()
            known = {draft[:length]: prediction for length, prediction in enumerate(predictions)}
            self._begun[tuple(prompt)] = tree, known
        return self._begun[tuple(prompt)]

    async def _control_scores(self) -> np.ndarray:
        if not self._after_start:
            (self._after_start,) = await TokenTree(self._decoder, self._audio).grow(
                [((), [self._vocabulary.start])]
            )
        return self._after_start.control_scores

    async def align(self, task: list[int], tokens: Sequence[int]) -> Alignment:
        if self._latest.tokens[: len(tokens)] == tuple(tokens):
            predictions, scores = self._latest.predictions[: len(tokens) + 1], self._latest.scores
        else:
            tree = TokenTree(self._decoder, self._audio, asked=tokens)
            predictions = await tree.grow([((), [*task, *tokens])], unwanted=len(task) - 1)
            scores = [step.asked_scores[place] for place, step in enumerate(predictions[:-1])]
        width = -(-self._positions // self._pooled)
        attention = np.stack([step.attention[:, :width] for step in predictions])
        starts = [min(start * self._pooled, self._positions) for start in boundaries(attention)]
        return Alignment([*starts, self._positions][: len(tokens) + 1], [math.exp(score) for score in scores])

    async def predict(
        self, prompt: list[int], texts: Sequence[Sequence[int]], asked: list[int]
    ) -> list[np.ndarray]:
        branches = [((), prompt), *((tuple(range(len(prompt))), text) for text in texts)]
        predictions = await TokenTree(self._decoder, self._audio, asked).grow(
            branches, unwanted=len(prompt) - 1
        )
        rows = (step.asked_scores for step in predictions)
        first = next(rows)
        return [np.stack([first, *islice(rows, len(text))]) for text in texts]
