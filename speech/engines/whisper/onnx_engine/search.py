"""Greedy and beam search over a token tree."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..loops import is_looping
from .tree import Prediction, TokenTree

GUESSED_TOKENS = 6
BEAM_MARGIN = 3.0
"""A beam this far behind the best in log probability hardly ever wins, and each costs time."""


@dataclass(frozen=True)
class Hypothesis:
    """Each token, the end token included, with its log probability and the prediction it was taken from."""

    tokens: tuple[int, ...] = ()
    scores: tuple[float, ...] = ()
    predictions: tuple[Prediction, ...] = ()

    def then(self, token: int, score: float, prediction: Prediction) -> "Hypothesis":
        return Hypothesis((*self.tokens, token), (*self.scores, score), (*self.predictions, prediction))

    @property
    def total(self) -> float:
        return sum(self.scores)

    @property
    def mean(self) -> float:
        return self.total / len(self.tokens)

    def options(self, prediction: Prediction, end: int) -> list[tuple[int, float]]:
        """A text may not end before it starts: the guards judge silence better than that one token does."""
        return [option for option in prediction.candidates if self.tokens or option[0] != end]


def greedy(
    tree: TokenTree, first: Sequence[Prediction], draft: Sequence[int], limit: int, end: int
) -> Hypothesis:
    """`first` has the predictions after the prompt and after each token of `draft`.

    A pass over several tokens costs little more than a pass over one, so the draft's tokens go along as
    guesses. The prediction after a guess is used only if the decoder chose that token by itself.
    """
    text, predictions, guesses = Hypothesis(), first, draft
    while True:
        for prediction, guess in zip(predictions, (*guesses, None), strict=True):
            token, score = text.options(prediction, end)[0]
            text = text.then(token, score, prediction)
            if token == end or len(text.tokens) >= limit or is_looping(text.tokens):
                return text
            if token != guess:
                break
        guesses = _rejoin(draft, text.tokens)[: limit - len(text.tokens)]
        predictions = tree.grow([(text.predictions[-1].lineage, (text.tokens[-1], *guesses))])


def _rejoin(draft: Sequence[int], tokens: Sequence[int]) -> Sequence[int]:
    """How the draft goes on, if it has the latest token at about the same place."""
    here = len(tokens) - 1
    matches = [at for at, token in enumerate(draft) if token == tokens[-1] and abs(at - here) <= 4]
    if not matches:
        return ()
    return draft[min(matches, key=lambda at: abs(at - here)) + 1 :][:GUESSED_TOKENS]


def beam(tree: TokenTree, first: Prediction, size: int, limit: int, end: int) -> Hypothesis:
    beams, predictions = [Hypothesis()], [first]
    finished: list[Hypothesis] = []
    while True:
        options = [
            text.then(token, score, prediction)
            for text, prediction in zip(beams, predictions, strict=True)
            for token, score in text.options(prediction, end)[:size]
        ]
        options.sort(key=lambda text: -text.total)
        floor = max(text.total for text in (options[0], *finished)) - BEAM_MARGIN
        kept = [text for text in options[:size] if text.total > floor]
        finished += [text for text in kept if text.tokens[-1] == end]
        beams = [text for text in kept if text.tokens[-1] != end]
        if not beams or len(finished) >= size or len(beams[0].tokens) >= limit or is_looping(beams[0].tokens):
            return max(finished or beams[:1], key=lambda text: text.mean)
        predictions = tree.grow([(text.predictions[-1].lineage, text.tokens[-1:]) for text in beams])
